"""Grouping a whole collection: its duplicates, and the figures that recur in it."""
