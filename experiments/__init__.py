"""The papers' tables and figures, and benchmarks, written over jaxnoise's public names."""
