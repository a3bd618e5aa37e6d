"""An OpenAI-style judge on loopback: `mock_judge.py LATENCY RATE`. A rate of 0 is no limit."""

import asyncio
import json
import socket
import sys
import time

import common  # noqa: F401 - puts the tests' support on the path
from aiohttp import web
from support.limits import TokenBucket

LATENCY, RATE = map(float, sys.argv[1:])
VERDICT = json.dumps({"reasoning": "Both are right, and neither adds more.", "reasons": [], "verdict": "tie"})
REPLY = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "judge",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": VERDICT}}],
    "usage": {"prompt_tokens": 1900, "completion_tokens": 30, "total_tokens": 1930},
}
limit = TokenBucket(RATE, RATE / 5) if RATE else None
seen = {"accepted": 0, "refused": 0, "bytes": 0, "first": None, "last": None}


async def chat(request):
    size, now = len(await request.read()), time.monotonic()
    if limit and limit.refusal(now) is not None:
        seen["refused"] += 1
        return web.json_response(
            {"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}, status=429
        )
    seen.update(
        accepted=seen["accepted"] + 1, bytes=seen["bytes"] + size, first=seen["first"] or now, last=now
    )
    await asyncio.sleep(LATENCY)
    return web.json_response(REPLY)


async def counts(request):
    return web.json_response(seen)


app = web.Application()
app.add_routes([web.post("/v1/chat/completions", chat), web.get("/v1/seen", counts)])
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
web.run_app(app, sock=listener, access_log=None, print=None)
