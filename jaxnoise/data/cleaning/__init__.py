"""The way out: the data in its own format, with a review's decisions applied."""
