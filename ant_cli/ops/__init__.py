"""Operations: each job of the command line, with no terminal.

An operation takes a `Checkout` and values, reports progress to the checkout as typed events, stops when it is
cancelled, and returns a value or raises a `Failure`. The command line and the public API are its two callers.
"""
