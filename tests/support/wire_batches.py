"""A wire server that also has OpenAI's and Anthropic's batch APIs."""

import json
import time
from datetime import UTC, datetime

from support import wire_formats
from support.wire import RESET, Fault, WireServer

EXPIRED = object()
QUEUE_FULL = {
    "object": "list",
    "data": [
        {
            "code": "token_limit_exceeded",
            "message": "Enqueued token limit reached. Limit: 90,000 enqueued tokens.",
        }
    ],
}


class BatchServer(WireServer):
    """`respond` may also give EXPIRED. Batches run while `held`; results come in reverse order."""

    def __init__(self, respond):
        super().__init__(respond)
        self.batches = {}
        self.held = False
        self.drops_answers = 0
        """How many submissions to accept and not answer."""
        self.queue_limit = None
        """The most calls that OpenAI's unfinished batches may hold."""
        self._files = {}

    def route(self, method, path, headers, raw):
        parts = path.partition("?")[0].strip("/").split("/")[1:]
        dialect = "anthropic" if parts[0] == "messages" else "openai"
        match method, parts[dialect == "anthropic" :]:
            case "POST", ["files"]:
                name = f"file-{len(self._files)}"
                self._files[name] = [json.loads(x) for x in raw.splitlines() if x.startswith(b'{"custom_id"')]
                return Fault(200, {"id": name})
            case "POST", ["batches"]:
                return self._create(dialect, json.loads(raw), headers)
            case "GET", ["batches"]:
                return Fault(
                    200, {"data": [self._shown(name) for name in reversed(self.batches)], "has_more": False}
                )
            case "GET", ["batches", name]:
                return (
                    Fault(200, self._shown(name))
                    if name in self.batches
                    else Fault(404, {"error": {"message": "gone"}})
                )
            case "GET", (["files", name, "content"] | ["batches", name, "results"]):
                self.batches[name]["seen"] = True
                return Fault(200, "\n".join(map(json.dumps, reversed(self.batches[name]["results"]))))
        return super().route(method, path, headers, raw)

    def _create(self, dialect, body, headers):
        entries = body["requests"] if dialect == "anthropic" else self._files[body["input_file_id"]]
        name = f"batch-{len(self.batches)}"
        queued = len(entries) + sum(
            len(each["results"]) for each in self.batches.values() if not each["seen"]
        )
        too_many = self.queue_limit is not None and queued > self.queue_limit
        results = [] if too_many else [self._result(dialect, entry, headers) for entry in entries]
        self.batches[name] = {
            "dialect": dialect,
            "results": results,
            "metadata": body.get("metadata"),
            "at": time.time(),
            "too_many": too_many,
            "seen": False,
        }
        self.drops_answers -= 1
        return RESET if self.drops_answers >= 0 else Fault(200, self._shown(name))

    def _result(self, dialect, entry, headers):
        body = json.dumps(entry.get("params") or entry["body"])
        call = wire_formats.parse(entry.get("url", "/v1/messages"), headers, body)
        self.calls.append(call)
        outcome, line = self.respond(call), {"custom_id": entry["custom_id"]}
        if outcome is EXPIRED:
            return {**line, "result": {"type": "expired"}, "response": None, "error": {"message": "expired"}}
        if isinstance(outcome, Fault):
            error = wire_formats.error(call, outcome.status, outcome.message, outcome.code)
            return {
                **line,
                "result": {"type": "errored", "error": error},
                "response": {"status_code": outcome.status, "body": error},
            }
        reply = wire_formats.reply(call, outcome)
        return {
            **line,
            "result": {"type": "succeeded", "message": reply},
            "response": {"status_code": 200, "body": reply},
        }

    def _shown(self, name):
        batch = self.batches[name]
        if batch["dialect"] == "openai":
            status = "in_progress" if self.held else "completed"
            ending = {"status": "failed", "errors": QUEUE_FULL}
            return {
                "id": name,
                **(ending if batch["too_many"] else {"status": status, "output_file_id": name}),
                "metadata": batch["metadata"],
                "created_at": int(batch["at"]),
            }
        return {
            "id": name,
            "processing_status": "in_progress" if self.held else "ended",
            "results_url": f"{self.url}/v1/messages/batches/{name}/results",
            "created_at": datetime.fromtimestamp(batch["at"], UTC).isoformat(),
            "request_counts": {
                "processing": len(batch["results"]),
                "succeeded": 0,
                "errored": 0,
                "canceled": 0,
                "expired": 0,
            },
        }
