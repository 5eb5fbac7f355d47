"""What import, pull, mv and migrate would write. Nothing here writes a file or makes a request.

Each command works out the fields that a file should hold, and `rewrite` finds the splices that get there.
"""
