"""Ids in the API's format."""

import random
import string
from base64 import b64encode
from hashlib import blake2b

_ALPHABET = string.ascii_letters + string.digits
# Not the shared generator: a test that seeds it would get the same ids twice.
_RANDOM = random.SystemRandom()


def new_id(prefix: str) -> str:
    return f"{prefix}_{''.join(_RANDOM.choices(_ALPHABET, k=24))}"


def derived_id(prefix: str, seed: str) -> str:
    """The same seed gives the same id, in any process."""
    digest = blake2b(seed.encode(), digest_size=18).digest()
    return f"{prefix}_{b64encode(digest, altchars=b'01').decode()}"
