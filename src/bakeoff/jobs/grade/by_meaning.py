"""The key's questions that are nearest to a reworded one, in a ChromaDB collection of MiniLM embeddings."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from bakeoff.core import WorkspaceError, missing_extra
from bakeoff.models.local import minilm
from bakeoff.store import default_home

WEAKEST = 0.5
"""The least cosine of a question that is worth putting to the judge."""
CLEAR_LEAD = 0.1
"""A question this far behind the nearest is not put to the judge."""
_CANDIDATES = 3
_MOST_UNREADABLE = 0.05
_AT_ONCE = 1000


def is_installed() -> bool:
    return find_spec("chromadb") is not None


def look_up(key_name: str, key_questions: Sequence[str], questions: Sequence[str]) -> list[list[str]]:
    """For each question, those of the key that it may be, the nearest first."""
    collection = _collection(key_name)
    _follow(collection, key_questions)
    nearest = []
    for start in range(0, len(questions), _AT_ONCE):
        some = questions[start : start + _AT_ONCE]
        found = collection.query(query_embeddings=minilm.embed(some), n_results=_CANDIDATES)
        for question, texts, distances in zip(some, found["documents"], found["distances"], strict=True):
            furthest = min(1 - WEAKEST, distances[0] + CLEAR_LEAD)
            readable = minilm.unreadable_share(question) <= _MOST_UNREADABLE
            nearest.append(
                [x for x, far in zip(texts, distances, strict=True) if readable and far <= furthest]
            )
    return nearest


def _collection(key_name: str) -> Any:
    try:
        import chromadb
    except ImportError:
        raise missing_extra("chroma", "Matching reworded questions to the key") from None
    folder = default_home() / "chroma"
    name = "key-" + _digest(f"{minilm.IDENTITY} {Path(key_name).absolute()}")
    try:
        client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
        return client.get_or_create_collection(
            name, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )
    except Exception as error:  # its Rust core raises no one class
        raise WorkspaceError(
            f"{folder} cannot be opened ({error}). It is only an index: delete it."
        ) from error


def _follow(collection: Any, questions: Sequence[str]) -> None:
    """Embeds only what is new, and drops what has left the key."""
    wanted = {_digest(question): question for question in questions}
    held = set(collection.get(include=[])["ids"])
    gone, new = iter(held - wanted.keys()), iter(sorted(wanted.keys() - held))
    while ids := list(islice(gone, _AT_ONCE)):
        collection.delete(ids=ids)
    while ids := list(islice(new, _AT_ONCE)):
        texts = [wanted[each] for each in ids]
        collection.upsert(ids=ids, documents=texts, embeddings=minilm.embed(texts))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
