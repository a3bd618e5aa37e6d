"""The English in which judges assess answers, as opposed to that in which they retell them.

Embeddings group sentences by their subject matter. Left whole, rationales would give themes such as
"recipes" and "Python", so a remark is cut down to its words of assessment.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

# For each quality: how the words that praise it begin, and how those that fault it do.
_QUALITIES = {
    "correct": (
        r"accura|correct|factual|valid$|truthful|honest|right$|proper(?:ly)?$",
        r"incorrect|inaccura|wrong|errone|errors?$|mistak|false|flaw|mislead|miscal|hallucin|fabricat|bugs?$",
    ),
    "detailed": (r"detail(?!ing)|depth|in-depth|informative|nuanc|step-by-step", r"superficial|shallow"),
    "comprehensive": (
        r"comprehensive|thorough|complete(?:ness)?$|captur",
        r"incomplete|omit|miss(?:es|ed|ing)|overlook",
    ),
    "specific": (r"specific(?:ity)?$|concrete|precis|exact", r"vague|generic"),
    "concise": (
        r"concise|succinct|brief|brevity|shorter",
        r"verbos|wordy|repetiti|repeats|redundan|unnecessar",
    ),
    "clear": (r"clear|clarity|straightforward|simple|readab|coheren|logical", r"unclear|confus|incoheren"),
    "organised": (r"(?:well-)?(?:structure|organi[sz]ed)", r"disorgani|unstructured"),
    "format": (r"(?:well-)?format", r"malformed"),
    "follows instructions": (
        r"follow(?:s|ed|ing)?$|adher|align|fulfil|compl(?:ies|y)|satisf|execut(?:es|ed)",
        r"ignor|deviat|beyond$|violat|disregard",
    ),
    "relevant": (
        r"direct(?:ly)?$|address(?:es|ed|ing)?$|answers$|answering|relevan|focused",
        r"irrelevant|unrelated|off-topic|misint|misund",
    ),
    "helpful": (r"helpful|useful|practical|actionable|effective(?:ly)?$", r"unhelpful|useless|impractical"),
    "creative": (r"creativ|engaging|vivid|imaginative", r"bland|dull"),
    "fluent": (r"natural$|fluent|grammatical", r"awkward|unnatural|ungrammatical"),
    "polite tone": (r"polite|empath|respectful|professional$|friendl", r"rude|offensive|disrespect"),
    "safe": (r"safe(?:r|ly)?$|ethical|harmless", r"harmful|unsafe|unethical"),
    "appropriate": (r"appropriate|suitab", r"inappropriate|unsuitab"),
    "efficient": (r"efficien|robust", r"inefficien"),
    "examples": (r"examples$", r"(?!)"),
    "cites sources": (r"cites|citation", r"unsourced"),
}
_ASSESSMENTS = [
    (kind, quality, re.compile(pattern))
    for quality, patterns in _QUALITIES.items()
    for kind, pattern in zip(("merit", "fault"), patterns, strict=True)
]
_DENIAL = re.compile(r"not?|never|without|less|fewer|cannot|\w+n't|(?:avoid|fail|lack)(?:s|ed|ing)?")
_TASK = re.compile(
    r"(?:instruction|question|answer|response|request|prompt|task|information|explanation|summar|descri|"
    r"solution|reasoning|calculat|comput|code|result|conclu|requirement|constraint|user|topic|list|advice|"
    r"guide|step|context|content|approach|analys|identif|explain|implement|interpret|translat|understand|"
    r"problem|point|option|choice|style|language|length|overview|definition|suggestion|example)"
)
_FILLER = frozenset(
    "a an the is are was it its also both more most much very other provides provide providing provided "
    "gives give giving given offers offer offering includes include including has have does and of to in "
    "with for slightly significantly".split()
)
_JOINTS = frozenset(
    "of to in on for with about from that by as at than into and or when where how what why if such like "
    "regarding using based".split()
)
_LOOSE_ENDS = (
    _FILLER
    | _JOINTS
    | {"not", "without", "this", "these", "their", "any", "all", "only", "each", "compared", "found", ""}
)
_BOTH = re.compile(r"\b(?:both|neither)\b(?! \w+ and (?!\[))|\] (?:and|nor) \[", re.IGNORECASE)
_CONTINUATION = re.compile(r"[\s-]*(?:(?:\w+, )?(?:it|its|this)\b|\w+(?:ed|ly|es)\b(?!,))", re.IGNORECASE)
_COMMA = re.compile(r"(?<![\w-])([\w-]++), (?=([\w-]+))")
_COMPARISON = re.compile(r"\b(?:than|to|with|over|unlike|of|like)$", re.IGNORECASE)
_VERDICT_WORDS = re.compile(
    r"\b(?:winner|loser|my|final|verdict|decision|result|is|much|slightly|significantly|better|the|therefore|"
    r"so|[ab])\b|[\W\d_]",
    re.IGNORECASE,
)


@lru_cache(maxsize=50_000)
def _bare(word: str) -> str:
    return word.lower().strip("\"'`.,!?\\").removesuffix("'s")


@lru_cache(maxsize=50_000)
def _sense(word: str) -> tuple[str, str]:
    """A word's kind and, if it is a merit or a fault, the quality that it speaks of."""
    bare = _bare(word)
    for kind, quality, pattern in _ASSESSMENTS:
        if pattern.match(bare):
            return kind, quality
    if _DENIAL.fullmatch(bare):
        return "denial", ""
    return "task" if _TASK.match(bare) else "joint" if bare in _JOINTS else "", ""


def _kind(word: str) -> str:
    return _sense(word)[0]


def weight(words: Sequence[str]) -> int:
    """How many of the words assess."""
    return sum(_kind(word) in ("merit", "fault") for word in words)


def is_fault(words: Sequence[str]) -> bool:
    """Decided by the first word that assesses: "is not accurate" is one, and "has no errors" is not."""
    denied = False
    for kind in map(_kind, words):
        if kind in ("merit", "fault"):
            return denied != (kind == "fault")
        denied = denied or kind == "denial"
    return False


def describes_an_action(words: Sequence[str]) -> bool:
    """Whether a clause such as "uses a table" says what an answer does, and is no verdict or complaint."""
    first = _bare(words[0])
    is_verb = first.endswith(("s", "ed")) and first not in ("is", "was", "does")
    return is_verb and "denial" not in map(_kind, words)


def head(words: Sequence[str]) -> list[str]:
    """A clause up to where it turns from assessing to retelling."""
    end = len(words)
    for place, word in enumerate(words):
        if _kind(word) == "joint" and weight(words[:place]):
            following = next((each for each in words[place + 1 :] if _bare(each) not in _FILLER), "")
            if _kind(following) not in ("merit", "fault", "task"):
                end = place
                break
    while end and _bare(words[end - 1]) in _LOOSE_ENDS:
        end -= 1
    return list(words[:end])


def gist(phrase: str) -> str:
    """What is embedded: the qualities that a phrase speaks of or, if none that we know, its own words."""
    words = [bare for bare in map(_bare, phrase.split()) if bare and bare not in _FILLER]
    assessing = [word for word in words if _sense(word)[1]]
    # In "precisely follows the instruction", the point is not precision.
    assessing = [word for word in assessing if not word.endswith("ly")] or assessing
    qualities = dict.fromkeys(_sense(word)[1] for word in assessing)
    return " ".join(qualities or words) or phrase.lower()


def awkwardness(phrase: str) -> float:
    """How ill a phrase would do as a title, by being cut off or about one case's subject."""
    words = phrase.split()
    particular = sum(not _kind(word) and _bare(word) not in _FILLER for word in words)
    whole = (_kind(words[-1]) == "task" and len(words) > 2) or words[0] in ("is", "more")
    return 0.5 * particular + 0.15 * len(words) + (0 if whole else 1) + words[0].endswith("ing")


def listing_joined(text: str) -> str:
    """With "clear, concise" as "clear and concise", so that a clause does not end at the comma."""

    def joined(comma: re.Match[str]) -> str:
        return f"{comma[1]} and " if weight(comma.groups()) == 2 and comma[2][-3:] != "ing" else comma[0]

    return _COMMA.sub(joined, text)


def is_about_both(sentence: str) -> bool:
    return bool(_BOTH.search(sentence.partition(",")[0]))


def continues(sentence: str) -> bool:
    """Whether a sentence that names no system goes on about the last one named."""
    return bool(_CONTINUATION.match(sentence))


def ends_in_a_comparison(clause: str) -> bool:
    return bool(_COMPARISON.search(clause[-8:]))


def says_more_than_a_verdict(text: str) -> bool:
    return len(_VERDICT_WORDS.sub("", text[:200])) > 5
