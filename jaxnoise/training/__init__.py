"""The trainer. Its public names are at the top of the package: ``jaxnoise.fit`` and others."""
