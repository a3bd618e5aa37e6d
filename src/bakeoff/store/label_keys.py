"""The part of a label's key that the migration to format 2 also makes."""

import json
from hashlib import sha256


def in_setting(key: str, *setting: object) -> str:
    """The key, narrowed by whatever else a labeller went by. Stored keys depend on this: never change it."""
    if not any(setting):
        return key
    return f"{key}-{sha256(json.dumps(setting).encode()).hexdigest()[:12]}"
