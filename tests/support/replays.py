"""Judges that give a public data set's recorded verdicts, under the default protocol."""

import bakeoff
from support.scripted import preferring, reply, shown

_VERDICTS = {"A>B": "A is better", "B>A": "B is better", "A=B": "tie"}


def _key(first, second):
    return first.strip(), second.strip()


def alpacaeval_judge(rows):
    chances = {_key(row["response_b"], row["response_a"]): 1 - row["p_a_wins"] for row in rows}
    chances |= {_key(row["response_a"], row["response_b"]): row["p_a_wins"] for row in rows}

    def gpt4_turbo(prompt):
        return preferring(chances.get(_key(*shown(prompt)), 0.5), 0.5)

    return gpt4_turbo


def recorded_run(rows):
    """A comparison with the rationales of a judged file in JudgeBench's layout."""
    said = {}
    for row in rows:
        a, b = row["response_A"], row["response_B"]
        said[_key(a, b)], said[_key(b, a)] = row["judgments"]

    def recorded(prompt):
        call = said[_key(*shown(prompt))]
        verdict = _VERDICTS.get(call["decision"])
        return reply(verdict, call["judgment"]["response"]) if verdict else "No verdict was recorded."

    cases = [
        {"prompt": row["question"], "response_a": row["response_A"], "response_b": row["response_B"]}
        for row in rows
    ]
    return bakeoff.compare(cases, judge=recorded, repeats=2)
