"""A case's regular expressions, which are tried on text that nobody has seen and so must have a time limit.

The `regex` package has one, and `re` has not. It is slow to import, so it waits until a case needs it.
"""

MOST_SECONDS = 2.0


def fault_in_pattern(pattern: str) -> str | None:
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None


def is_found(pattern: str, text: str) -> bool:
    """Raises TimeoutError, with a message for the report."""
    import regex

    try:
        return regex.search(pattern, text, timeout=MOST_SECONDS, concurrent=True) is not None
    except (TimeoutError, MemoryError):
        raise TimeoutError(f"/{pattern}/ ran out of time; a repeat within a repeat can do that") from None
