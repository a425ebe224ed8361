"""Mignotte's edge potential in a frame, and the descriptor that is made of it."""
