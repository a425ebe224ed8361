"""From pixels to smooth, meaningful level lines."""
