"""What both the judges and the trainer estimate from plain arrays. It has no public names."""
