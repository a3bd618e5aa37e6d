"""Measure the statistics against their bars, and exit 1 if one is missed.

    BAKEOFF_TEST_DATA=path/to/data python benchmarks/statistics_checks.py [SECTION ...]

Without that folder the AlpacaEval rows are skipped; without `evalica` and `ppi-python`, the peers' rows.
"""

import os
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
sys.path += filter(None, [os.environ.get("BAKEOFF_BENCH_PEERS")])  # last: it adds only what is missing

from support import simulations as sim

from bakeoff.stats import human_corrected, win_rate
from bakeoff.stats.intervals import mean
from bakeoff.stats.ranking import bradley_terry
from bakeoff.stats.sequential import cases_to_decide


def at_least(name, value, bar, form=".1%"):
    return name, f"{value:{form}}", f">= {bar:{form}}", value >= bar


def at_most(name, value, bar, form=".1%"):
    return name, f"{value:{form}}", f"<= {bar:{form}}", value <= bar


def noted(name, value, form=".1%"):
    return name, f"{value:{form}}", "", True


def intervals():
    cells = sim.win_rate_coverage(runs=2000)
    for name, tied in (("no ties", False), ("ties", True)):
        average = np.mean([coverage for cell, coverage in cells.items() if bool(cell[2]) == tied])
        yield at_least(f"Win rate: average coverage, {name}", average, 0.94)
    worst = min(cells, key=cells.get)
    yield noted(f"Win rate: worst of {len(cells)} cells, (n, rate, ties) = {worst}", cells[worst])
    false = max(sim.exact_false_winner(n, ties) for n, ties in product(range(1, 41), (0, 0.1, 0.3, 0.6, 0.9)))
    yield at_most("Win rate: false winner, worst of n = 1 to 40, exact", false, 0.05)


def groups():
    cells = {cell: sim.grouped(1000, *cell) for cell in product((3, 10, 30, 100), (0.5, 0.7, 0.9))}
    worst = min(coverage for coverage, _ in cells.values())
    yield at_least(f"Unequal groups: worst coverage of {len(cells)} cells", worst, 0.94)
    false = max(winners for (_, rate), (_, winners) in cells.items() if rate == 0.5)
    yield at_most("Unequal groups: false winner, worst of 3 to 100 groups", false, 0.05)


def means():
    rng = np.random.default_rng(0)
    for n in (30, 150):
        ratings = rng.choice([5, 4, 1], (4000, n), p=[0.75, 0.2, 0.05])
        hits = [sim.covers(mean(sample, bounds=(1, 5)), 4.6) for sample in ratings]
        yield noted(f"Mean: coverage, lopsided 1-5 ratings, {n} cases", np.mean(hits))
        hits = [sim.covers(mean(sample, bounds=(0, 1)), 0.05) for sample in rng.beta(0.5, 9.5, (4000, n))]
        yield noted(f"Mean: coverage, skewed 0-1 scores, {n} cases", np.mean(hits))


def power():
    rng = np.random.default_rng(0)
    decided = np.mean([win_rate(sim.draw_outcomes(rng, 805, 0.55)).low > 0.5 for _ in range(4000)])
    yield noted("Win rate at a true 55%: decided by one look at 805 cases", decided)
    for rate in (0.7, 0.6, 0.55):
        yield noted(f"Win rate of {rate:.0%}: cases until it is a win", _cases_to_win(rate), "d")


def _cases_to_win(rate):
    return 20 + cases_to_decide(np.arange(20) < round(20 * rate))


def sequential():
    for n, ties, runs in ((1000, 0, 2000), (1000, 0.3, 1000), (10_000, 0, 500)):
        name = f"Stop early: false winner, {n} looks, {ties:.0%} ties"
        yield at_most(name, sim.false_stops(runs, n, ties), 0.05)
    for rate in (0.55, 0.6, 0.7):
        decided, coverage, excess = sim.stops_at(500, rate)
        yield noted(f"Stop early at a true {rate:.0%}: decided within 805 cases", decided)
        yield at_least(f"Stop early at a true {rate:.0%}: coverage at the stop", coverage, 0.95)
        yield noted(f"Stop early at a true {rate:.0%}: value too high by", excess)


def recorded():
    if not os.environ.get("BAKEOFF_TEST_DATA"):
        yield "AlpacaEval: BAKEOFF_TEST_DATA is not set", "skipped", "", True
        return
    folder = Path(os.environ["BAKEOFF_TEST_DATA"])
    models = sim.alpacaeval(folder)
    for model, bar in (("FuseChat-Gemma-2-9B-Instruct", 50), ("FuseChat-Llama-3.1-8B-Instruct", 100)):
        median = sim.median_cases_to_decide(models[model][0], runs=1000)
        yield at_most(f"Stop early: median cases, {model}", median, bar, ".0f")
    errors = sim.length_control_errors(folder)
    yield at_most(f"Length control: mean error in points, {len(errors)} models", np.mean(errors), 1.5, ".2f")
    yield noted("Length control: worst error in points", max(errors), ".2f")


def corrections():
    for n in (50, 200, 1000):
        yield noted(f"Length control: coverage, {n} cases", sim.length_control_coverage(1000, n))
    rates, accuracies = (0.5, 0.6, 0.7, 0.8, 0.9), (0.96, 0.87, 0.76, 0.5)
    cells = {cell: sim.corrected(2000, *cell) for cell in product(rates, accuracies)}
    coverages = [coverage for coverage, _ in cells.values()]
    yield at_least(f"Corrected, 50 labels: worst coverage of {len(cells)} cells", min(coverages), 0.93)
    yield noted("Corrected, 50 labels: average coverage", np.mean(coverages))
    for accuracy in accuracies:
        worths = [cells[rate, accuracy][1] for rate in rates]
        name = f"Corrected: worth of labels, {accuracy:.0%} judge"
        average = f"{name}, average over true rates", np.mean(worths)
        yield at_least(*average, 1.7, ".2f") if accuracy == 0.87 else noted(*average, ".2f")
        yield f"{name}, true 50% to 90%", " ".join(f"{worth:.2f}" for worth in worths), "", True
    for labelled in (5, 10, 20, 200):
        worst = min(sim.corrected(500, *cell, labelled)[0] for cell in product((0.5, 0.9), (0.96, 0.87, 0.5)))
        yield noted(f"Corrected, {labelled} labels: worst coverage", worst)


def ranking():
    for n in (10, 100):
        yield noted(f"Ratings: coverage, {n} cases", sim.rating_coverage(300, n))
    for n, systems in ((5, 3), (20, 3), (100, 3), (20, 8), (100, 8)):
        yield noted(f"Tiers: {systems} equal systems split, {n} cases", sim.false_tiers(400, n, systems))


def audits():
    for n in (30, 300):
        for name, coverage in sim.audit_coverage(1000, n).items():
            yield noted(f"Audit: coverage of {name}, {n} cases", coverage)


def peers():
    if not (find_spec("evalica") and find_spec("ppi_py")):
        yield "Peers: evalica and ppi-python are not both installed", "skipped", "", True
        return
    rng = np.random.default_rng(0)
    gap = max(_evalica_gap(rng) for _ in range(50))
    yield at_most("Ratings: largest gap to evalica in points, 50 tournaments", gap, 0.01, ".0e")
    gap = max(_ppi_gap(rng) for _ in range(200))
    yield at_most("Corrected: largest gap to ppi-python, 200 samples", gap, 1e-6, ".0e")


def _evalica_gap(rng):
    import evalica

    cases, first, second, outcomes = sim.tournament(rng, rng.normal(0, 0.7, rng.integers(3, 9)), 60)
    outcomes[rng.random(len(outcomes)) < 0.2] = 0.5
    winners = {1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
    games = first.tolist(), second.tolist(), [winners[outcome] for outcome in outcomes]
    points = 400 * np.log10(evalica.bradley_terry(*games, tolerance=1e-12, limit=10_000).scores)
    theirs = 1000 + points - points.mean()
    ours = bradley_terry(cases, first, second, outcomes, resamples=10)
    return max(abs(rated.rating.value - theirs[rated.system]) for rated in ours)


def _ppi_gap(rng):
    from ppi_py import ppi_mean_pointestimate

    outcomes, labels = sim.labelled_sample(rng, rng.uniform(0.3, 0.8), rng.uniform(0.4, 1))
    theirs = ppi_mean_pointestimate(labels[:50], outcomes[:50], outcomes[50:]).item()
    return abs(human_corrected(outcomes, labels).value - theirs)


def main(wanted):
    checks = intervals, groups, means, power, sequential, recorded, corrections, ranking, audits, peers
    sections = {check.__name__: check for check in checks}
    if set(wanted) - set(sections):
        sys.exit(f"The sections are: {', '.join(sections)}")
    missed = False
    print(f"{'Check':70} {'Measured':>10}  Bar")
    for section in wanted or sections:
        for name, value, bar, met in sections[section]():
            print(f"{name:70} {value:>10}  {bar}{'' if met else '  MISSED'}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
