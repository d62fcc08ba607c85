"""Reading what earlier releases stored, so that the other packages know only today's format.

Nothing here writes, so nothing can be half done. It has no public names.
"""
