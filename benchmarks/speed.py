"""Throughput, rate limits, scale, start-up, and the reply readers."""

import json
import sys
import time
from statistics import median
from urllib.request import urlopen

import common
from common import BAKEOFF, HERE, PEERS, PEERS_PYTHON, measured, report

ROUNDS = 5


def _seen(url):
    with urlopen(f"{url}/seen") as response:
        return json.load(response)


def _judgebench(number):
    return common.write_lines(
        "pairs.jsonl", common.repeated(common.lines("judgebench/pairs.jsonl"), number, ["question"])
    )


def _compare(data, url, *flags):
    return measured([*BAKEOFF, "compare", data, "--judge", f"openai:judge@{url}", "--json", *flags])


def calls():
    ours, bare = [], []
    with common.mock_judge(0.05) as url:
        for _ in range(ROUNDS):
            with common.scratch():
                ours.append(_compare(_judgebench(1000), url, "--concurrency", 64))
                assert json.loads(ours[-1].output)["calls"]["made"] == 2000
                bare.append(measured([sys.executable, HERE / "rivals" / "bare_loop.py", url, "pairs.jsonl"]))
        report("kB a call", _seen(url)["bytes"] / _seen(url)["accepted"] / 1000)
        with common.scratch():
            inspect = measured([PEERS_PYTHON, HERE / "rivals" / "inspect_task.py", url, _judgebench(1000)])
    for name, runs in (("Bakeoff", ours), ("bare loop", bare), ("Inspect AI", [inspect])):
        report(f"{name}, calls a second", 2000 / median(each.seconds for each in runs))
        report(f"{name}, CPU ms a call", median(each.cpu for each in runs) / 2)
    report("CPU over the bare loop's", median(x.cpu for x in ours) / median(x.cpu for x in bare), at_most=1.3)
    report("Calls a second over Inspect's", inspect.seconds / median(x.seconds for x in ours), at_least=8)


def hidden_limit(rate=40):
    with common.mock_judge(0.05, rate) as url, common.scratch():
        summary, seen = json.loads(_compare(_judgebench(600), url).output), _seen(url)
    report(
        "Share of the allowed rate",
        (seen["accepted"] - rate / 5) / (seen["last"] - seen["first"]) / rate,
        at_least=0.9,
    )
    report("Share refused", seen["refused"] / (seen["refused"] + seen["accepted"]), at_most=0.05)
    report("Cases failed", summary["failed"], at_most=0)


def scale():
    rows, first = common.lines("alpacaeval/pairs.jsonl"), {}
    with common.mock_judge(0) as url:
        for number in (10_000, 100_000):
            with common.scratch():
                data = common.write_lines("pairs.jsonl", common.repeated(rows, number, ["prompt"]))
                first[number] = _compare(data, url, "--concurrency", 64)
                again = _compare(data, url)
            assert json.loads(again.output)["calls"] == {"made": 0, "cached": 2 * number, "errors": 0}
            report(f"{number:,} pairs, seconds", first[number].seconds)
            report("  peak MB", max(first[number].megabytes, again.megabytes), at_most=1000)
            report("  cached rerun, seconds", again.seconds, at_most=60)
    report("Growth in time", first[100_000].seconds / first[10_000].seconds, at_most=12)


def join():
    """A whole `score` of two files of answers, the second in the reverse order."""
    real, took = common.lines("alpacaeval/pairs.jsonl"), {}
    for number in (10_000, 100_000):
        with common.scratch():
            for side, order in (("a", range(number)), ("b", reversed(range(number)))):
                rows = ((place, real[place % len(real)]) for place in order)
                answers = (
                    {
                        "prompt": f"{row['prompt']} ({n})",
                        "response": row[f"response_{side}"],
                        "reference": "No",
                    }
                    for n, row in rows
                )
                common.write_lines(f"{side}.jsonl", answers)
            command = [*BAKEOFF, "score", "a.jsonl", "b.jsonl", "--metric", "exact_match", "--json"]
            took[number] = measured(command)
        assert json.loads(took[number].output)["cases"] == number
        report(f"Two files of {number:,} answers, CPU seconds", took[number].cpu)
        report("  peak MB", took[number].megabytes, at_most=1000)
    report("Growth in time", took[100_000].cpu / took[10_000].cpu, at_most=12)


def start_up():
    commands = {
        "inspect --help": [PEERS / "bin" / "inspect", "--help"],
        "bakeoff --help": [*BAKEOFF, "--help"],
        "import bakeoff": [sys.executable, "-c", "import bakeoff"],
    }
    seconds = {
        name: median(measured(command).seconds for _ in range(5)) for name, command in commands.items()
    }
    for name, taken in seconds.items():
        report(f"{name}, seconds", taken)
        if "bakeoff" in name:
            report("  share of Inspect's", taken / seconds["inspect --help"], at_most=0.25)


def readers():
    """Ten times the text should take about ten times as long, whatever it repeats."""
    from test_properties import PIECES, read_by_all

    def seconds(text):
        started = time.process_time()
        read_by_all(text)
        return time.process_time() - started

    growth = {
        x: seconds(x * (100_000 // len(x))) / min(seconds(x * (10_000 // len(x))) for _ in range(2))
        for x in PIECES
    }
    worst = max(growth, key=growth.get)
    report(f"Worst growth in time from 10 kB to 100 kB, on {worst!a}", growth[worst], at_most=20)
