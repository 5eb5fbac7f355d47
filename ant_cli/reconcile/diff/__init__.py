"""How a file and the server's copy differ."""
