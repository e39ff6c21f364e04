"""Seeds that depend on what is computed, never on job order or cores."""

import hashlib
import json


def derive_seed(seed: int, *labels: object) -> int:
    """A 31-bit seed for the piece of work that `labels` name."""
    digest = hashlib.sha256(json.dumps([seed, *map(str, labels)]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
