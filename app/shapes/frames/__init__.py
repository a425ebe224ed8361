"""Local frames on the lines, and the choice of those that become elements."""
