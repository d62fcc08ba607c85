"""The papers' tables and figures: their cells, published values and our results."""
