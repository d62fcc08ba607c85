"""The parts of the comparison with cleanlab."""
