from jaxnoise.cli._internal import main

main()
