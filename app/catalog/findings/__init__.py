"""Findings: named, lasting sets of places, and their exports."""
