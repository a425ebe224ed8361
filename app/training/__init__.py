"""Learns every table and weight that ships with the package."""
