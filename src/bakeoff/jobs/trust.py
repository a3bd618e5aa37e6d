"""What a comparison can say about its judge: its latest audit, and whether it is kin to a contestant."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bakeoff.core import Run
from bakeoff.core.text import count
from bakeoff.display.blocks import interval
from bakeoff.jobs.judging import Judge
from bakeoff.jobs.result import result_of
from bakeoff.jobs.systems import System
from bakeoff.models import Model
from bakeoff.models.function import FunctionModel
from bakeoff.store import Workspace

_FAMILIES = {
    "GPT": r"(?:chat)?gpt|o[1-9]",
    "Claude": "claude",
    "Gemini": "gemini|gemma",
    "Llama": "(?:code|tiny)?llama",
    "Qwen": "qwen|qwq",
    "Mistral": "mi[sx]tral|ministral|codestral|magistral",
    "DeepSeek": "deepseek",
    "Phi": "phi",
    "Grok": "grok",
    "SmolLM": "smolv?lm",
    "InternLM": "internlm",
    "GLM": "(?:chat)?glm",
    "Kimi": "kimi",
}


def families(name: str) -> set[str]:
    """By the model's name alone: `openai:` also serves other makers' models."""
    model = re.sub(r"^\w+:|@https?://.*", "", name.lower())
    return {
        family
        for family, words in _FAMILIES.items()
        if re.search(rf"(?<![a-z0-9])(?:{words})(?![a-z])", model)
    }


def family_warnings(judges: Iterable[Model], systems: Iterable[System]) -> list[str]:
    names = dict.fromkeys(system.model.name if system.model else system.name for system in systems)
    return [
        f"The judge {judge} and {name} are both {family} models, and judges tend to favour their own family."
        for judge in dict.fromkeys(each.name for each in judges)
        for name in names
        for family in sorted(families(judge) & families(name))[:1]
    ]


def identity(judge: Judge) -> dict[str, Any]:
    """What must be the same for an audit to speak for this judge."""
    model = judge.model
    return {
        "model": model.name,
        "protocol": judge.protocol.name,
        "prompt_hash": getattr(judge.protocol, "digest", None),
        "function": model.version if isinstance(model, FunctionModel) else "",
    }


def latest_audits(run: Run, home: Path) -> list[dict[str, Any]]:
    """A summary's `audits`: for each judge, the headline figures of its newest whole audit, or None."""
    wanted = run.details.get("judge_identities", ())
    with Workspace(home) as workspace:
        audits = [each for each in workspace.runs.all() if each.job == "audit"] if wanted else []
    return [
        {"judge": name, "audit": _latest(judge, audits, home)}
        for name, judge in zip(run.details.get("judges", ()), wanted, strict=False)
    ]


def _latest(judge: Mapping[str, Any], audits: Iterable[Run], home: Path) -> dict[str, Any] | None:
    if judge["function"] is None:  # with no version, a function's name does not tell that it is the same
        return None
    for audit in audits:
        identities = audit.details["judge_identities"]
        if audit.status == "done" and judge in identities:
            card = result_of(audit, home).summary["judges"][identities.index(judge)]
            figures = {key: card[key] for key in ("accuracy_ties_half", "failed", "flags")}
            return {"run": audit.id, "source": audit.source, "cases": audit.cases, **figures}
    return None


def audit_sentence(entry: Mapping[str, Any]) -> str:
    audit = entry["audit"]
    if audit is None:
        return f"none of {entry['judge']} with this protocol; `bakeoff audit` tells how far to trust it"
    accuracy = audit["accuracy_ties_half"]
    right = f"was right on {interval(accuracy)} of" if accuracy else "was probed with"
    flags = f", flagged for: {', '.join(audit['flags']).replace('_', ' ')}" if audit["flags"] else ""
    failed = f" and failed on {audit['failed']:,}" if audit["failed"] else ""
    pairs = count(accuracy["n"] if accuracy else audit["cases"], "pair")
    return f"{entry['judge']} {right} {pairs} in {audit['source']}{failed}{flags} ({audit['run']})"
