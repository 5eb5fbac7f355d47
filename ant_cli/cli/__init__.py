"""Commands. They wire the other packages together, and import the heavy ones only when they run."""
