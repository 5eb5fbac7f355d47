"""Looking after what the server stores and no file declares."""
