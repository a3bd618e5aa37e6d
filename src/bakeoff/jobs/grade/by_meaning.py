"""Finding a reworded question in the key, through a ChromaDB collection of MiniLM embeddings."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from bakeoff.core import WorkspaceError, missing_extra
from bakeoff.core.text import shorten
from bakeoff.jobs.grade.twins import difference
from bakeoff.models.local import minilm
from bakeoff.store import default_home

WEAKEST = 0.6
"""The least cosine of a match."""
CLEAR_LEAD = 0.08
"""How far a match must be ahead of any other question that it could be."""
_CANDIDATES = 5
_MOST_UNREADABLE = 0.05
_AT_ONCE = 1000


def is_same(question: str, key_question: str) -> bool:
    one, other = minilm.embed([question, key_question])
    return _readable(question) and float(one @ other) >= WEAKEST and not difference(question, key_question)


def look_up(key_name: str, key_questions: Sequence[str], questions: Sequence[str]) -> list[tuple[str, str]]:
    """For each question, the nearest of the key's and, if that is not to be taken for it, why not."""
    collection = _collection(key_name)
    _follow(collection, key_questions)
    outcomes = []
    for start in range(0, len(questions), _AT_ONCE):
        some = questions[start : start + _AT_ONCE]
        found = collection.query(query_embeddings=minilm.embed(some), n_results=_CANDIDATES)
        for question, texts, distances in zip(some, found["documents"], found["distances"], strict=True):
            outcomes.append(
                _choose(question, [(text, 1 - far) for text, far in zip(texts, distances, strict=True)])
            )
    return outcomes


def _choose(question: str, nearest: Sequence[tuple[str, float]]) -> tuple[str, str]:
    closest, top = nearest[0]
    if not _readable(question):
        return closest, "Matching by meaning works in English only. Give the key's id or its exact question."
    if top < WEAKEST:
        return closest, f"No question in the key is near enough; the nearest is {shorten(closest, 80)!r}."
    near = [(text, cosine) for text, cosine in nearest if cosine >= max(WEAKEST, top - CLEAR_LEAD)]
    fitting = [text for text, _ in near if not difference(question, text)]
    if not fitting:
        return closest, f"It is like the key's {shorten(closest, 80)!r}, but {difference(question, closest)}."
    if len(fitting) > 1:
        return closest, f"It could be {shorten(fitting[0], 80)!r} or {shorten(fitting[1], 80)!r}."
    return fitting[0], ""


def _readable(question: str) -> bool:
    return minilm.unreadable_share(question) <= _MOST_UNREADABLE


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
