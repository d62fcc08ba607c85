"""The training loop, and what it needs to run an epoch and keep its record."""
