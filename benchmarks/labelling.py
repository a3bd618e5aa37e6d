"""The corrected win rate's coverage when three people label at different speeds, and one leaves."""

from itertools import product

from common import report
from support.labelling_team import coverage

RUNS = 1000


def measure():
    found = []
    for (rate, accuracy), seconds, grouped in product(((0.5, 0.75), (0.7, 0.9)), (500, 1500), (False, True)):
        covered, error, labels = coverage(RUNS, rate, accuracy, seconds, grouped)
        cell = (
            f"A at {rate:.0%}, judge {accuracy:.0%} right, {labels:.0f} labels{', unequal groups' * grouped}"
        )
        report(f"{cell}: coverage", covered)
        report("  mean error, points", 100 * error)
        found.append(covered)
    report("Worst coverage", min(found), at_least=0.94)
