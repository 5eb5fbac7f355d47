"""Sessions, their events and their costs."""
