"""The class map, and labels that replace the data's own."""
