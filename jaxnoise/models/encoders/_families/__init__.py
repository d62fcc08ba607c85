"""A file for each family of encoders. The registry finds each by its ``ENCODER``."""
