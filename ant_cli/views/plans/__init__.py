"""Plans, and how their writes land."""
