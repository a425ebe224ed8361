"""The pieces of evidence under a pose, what chance would give, and the NFA of their sum."""
