"""Published data sets, by name or in their own layout."""
