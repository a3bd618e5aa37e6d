"""A help desk that answers from a handbook. Run: python service.py [PORT]"""

import json
import math
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PASSAGES = Path(__file__).with_name("handbook.txt").read_text("utf-8").strip().split("\n\n")


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", text.lower()))


def stems(text: str) -> set[str]:
    return {word[:4] for word in words(text) if len(word) > 3}


def counting(question: str, text: str) -> float:
    return len(words(question) & words(text))


def weighted(question: str, text: str) -> float:
    shared = stems(question) & stems(text)
    return sum(math.log(len(PASSAGES) / sum(stem in stems(each) for each in PASSAGES)) for stem in shared)


SEARCHES = {"counting": counting, "weighted": weighted}


def write_answer(question: str, passage: str) -> str:
    """Your language model goes here."""
    return max(re.split(r"(?<=\.)\s+", passage), key=lambda sentence: weighted(question, sentence))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question, search = request["question"], SEARCHES[request["search"]]
        passage = max(PASSAGES, key=lambda each: search(question, each))
        body = json.dumps({"answer": write_answer(question, passage), "passages": [{"text": passage}]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 64


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
