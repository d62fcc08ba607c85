"""From what was asked to one complete spec, and from that to a trained run."""
