"""Ids in the API's format."""

import random
import string

_ALPHABET = string.ascii_letters + string.digits
# Not the shared generator: a test that seeds it would get the same ids twice.
_RANDOM = random.SystemRandom()


def new_id(prefix: str) -> str:
    return f"{prefix}_{''.join(_RANDOM.choices(_ALPHABET, k=24))}"
