"""Following a session: its state as a pure function of its events, and the readers that fetch them."""
