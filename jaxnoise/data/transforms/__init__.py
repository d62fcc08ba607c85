"""Standardizing and augmenting batches on the device."""
