"""What the pixels say of two pictures: whether anything differs, where, and how."""
