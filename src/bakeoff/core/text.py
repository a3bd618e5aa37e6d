import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str, mark: str = "\ufffd") -> str:
    """Put `mark` for lone surrogates, which JSON escapes can produce and no file, page or terminal takes."""
    if text.isascii():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return _SURROGATE.sub(mark, paired)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
