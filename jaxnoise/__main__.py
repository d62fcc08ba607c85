from jaxnoise.cli._main import main

main()
