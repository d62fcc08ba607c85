"""Measurements of speed. Their figures go to ``experiments/results/benchmarks/``."""
