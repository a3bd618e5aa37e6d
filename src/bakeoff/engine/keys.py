"""What makes two calls the same call. Changing this makes users pay again for what they have."""

import json
from hashlib import sha256

from bakeoff.models.base import Request


def call_key(identity: str, request: Request, repeat: int, side: str) -> bytes:
    settings = [request.task, request.schema, request.max_tokens, request.temperature, request.prefer_greedy]
    parts = [json.dumps([identity, repeat, side, settings], sort_keys=True).encode()]
    for message in request.messages:
        parts += [b"message", message.role.encode(), message.content.encode("utf-8", "surrogatepass")]
        for image in message.images:
            parts += [b"image", image.media_type.encode(), image.data]
    digest = sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "big"))
        digest.update(part)
    return digest.digest()
