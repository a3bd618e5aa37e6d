"""Run under the first release: fills a workspace, and prints what each run then showed."""

import json
import sys

from bakeoff.jobs.reasons import edits

import bakeoff


def main(commands):
    results = [getattr(bakeoff, job)(data, **arguments) for job, data, arguments in commands]
    compared = results[0]
    compared.labels.add(0, 1.0, "random")
    compared.labels.add(1, 0.0, "picked")
    edits.rename_theme(compared, 0, "Named by its owner")
    shown = {each.run.id: bakeoff.load(each.run.id) for each in results}
    print(json.dumps({run: {"summary": x.to_dict(), "rows": list(x.records())} for run, x in shown.items()}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
