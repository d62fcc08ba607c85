"""Many runs: their settings, the order they train in, and their summary."""
