"""From pairs of elements to a homography that lays the page over the query."""
