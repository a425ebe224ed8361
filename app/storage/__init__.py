"""Records, files and the neighbour index."""

SERVER_LOCK = "server.lock"  # every data folder has one
