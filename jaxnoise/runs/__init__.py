"""A run: its folder, its stored forms and the ``Run`` that predicts."""
