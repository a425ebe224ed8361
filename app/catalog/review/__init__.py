"""Reviewing a screening: its photos, its hits, the decisions on them, and what comes of those."""
