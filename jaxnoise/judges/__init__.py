"""Quick models that check each label against the other examples. It has no public names."""
