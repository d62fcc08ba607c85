"""Joins the judges to the trainer, which know nothing of each other."""
