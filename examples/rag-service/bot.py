"""The same help desk as two plain functions, for the tutorial."""

from service import PASSAGES, counting, weighted, write_answer

LEAST_MATCH = 5


def current(question: str) -> str:
    return write_answer(question, max(PASSAGES, key=lambda each: counting(question, each)))


def draft(question: str) -> str:
    """A new search, which declines to answer when no passage matches well."""
    passage = max(PASSAGES, key=lambda each: weighted(question, each))
    if weighted(question, passage) < LEAST_MATCH:
        return "Sorry, I cannot help with that."
    return write_answer(question, passage)
