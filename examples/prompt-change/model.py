"""Stands in for a language model: it answers as the most similar example in its prompt was answered."""

import re


def complete(prompt: str) -> str:
    *examples, (ticket, _) = re.findall(r"Ticket: (.*)\nQueue: ?(.*)", prompt)
    _, queue = max(examples, key=lambda example: len(stems(example[0]) & stems(ticket)))
    return queue


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}
