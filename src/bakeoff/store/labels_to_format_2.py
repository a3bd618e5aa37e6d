"""Format 1 left a pair's context and references out of the key of its labels. This puts them in."""

import json
import sqlite3
from collections import defaultdict

from bakeoff.store.label_keys import in_setting

_PAIR = "'$.outcomes[0].pair'"
_PAIRS = f"""
    SELECT results.rowid, datetime(runs.created), json_extract(facts, {_PAIR}), body
    FROM results JOIN runs ON runs.id = run JOIN cases ON digest = case_digest
    WHERE job = 'compare' AND json_extract(facts, {_PAIR}) IS NOT NULL
"""


def rewrite(connection: sqlite3.Connection) -> None:
    """It follows `to_format_2.rewrite`."""
    labels = connection.execute("SELECT id, pair, created FROM labels ORDER BY id").fetchall()
    labelled = {pair for _, pair, _ in labels}
    uses: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    changed = []
    for row, started, old, body in connection.execute(_PAIRS):
        case = json.loads(body)
        new = in_setting(old, case["context"] or "", sorted(case["references"]), [], [], [])
        if new != old:
            changed.append((new, row))
        if old in labelled:
            uses[old].append((started, new))
    connection.executemany(f"UPDATE results SET facts = json_set(facts, {_PAIR}, ?) WHERE rowid = ?", changed)

    for label, old, given in labels:
        # Its run was not recorded, so it stays with each run that was there when it was given.
        earlier = {new for started, new in uses[old] if started <= given}
        first, *others = sorted(earlier or {new for _, new in uses[old]} or {old})
        connection.execute("UPDATE labels SET pair = ? WHERE id = ?", (first, label))
        connection.executemany(
            "INSERT INTO labels (pair, outcome, drawn, created) "
            "SELECT ?, outcome, drawn, created FROM labels WHERE id = ?",
            [(key, label) for key in others],
        )
