"""Settings as a run records them."""

import json
import re

_SECRET_NAME = re.compile(r"(key|token|secret|password|authorization|credentials?)$", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def shown(settings: object) -> str:
    """As JSON, less any text under a name such as `api_key`."""
    return json.dumps(_masked(settings), indent=2, ensure_ascii=False, sort_keys=True)


def written_secrets(settings: object, name: str = "") -> list[str]:
    """The texts that `shown` leaves out."""
    if isinstance(settings, dict):
        return [each for key, value in settings.items() for each in written_secrets(value, key)]
    if isinstance(settings, list):
        return [each for item in settings for each in written_secrets(item, name)]
    return [settings] if isinstance(settings, str) and is_secret_name(name) else []


def _masked(value: object, name: str = "") -> object:
    if isinstance(value, dict):
        return {key: _masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, name) for item in value]
    return "[hidden]" if isinstance(value, str) and is_secret_name(name) else value
