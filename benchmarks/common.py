"""Data, processes and reporting for the benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".peers"
PEERS_PYTHON = PEERS / "bin" / "python"
DATA = Path(os.environ.get("BAKEOFF_TEST_DATA") or HERE.parents[1] / "shared" / "data").resolve()
BAKEOFF = [sys.executable, "-m", "bakeoff"]

sys.path.insert(0, str(HERE.parent / "tests"))
os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", OTEL_SDK_DISABLED="true")
for name in ("INSPECT_TELEMETRY", "OPENAI_API_KEY", "BAKEOFF_HOME"):
    os.environ.pop(name, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or Bakeoff alone would be compiled anew at every start


def install_peers():
    if not (PEERS / "bin" / "inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS_PYTHON, "-m", "pip", "install", "-q", "-r", HERE / "peers.txt"], check=True)


def peers_packages():
    return next(PEERS.glob("lib/*/site-packages"))


def lines(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").split("\n") if line]


def repeated(rows, number, keys):
    """Real rows over and over. A serial number keeps each text distinct, so that none is cached."""
    for place in range(number):
        row = rows[place % len(rows)]
        yield {**row, **{key: f"{row[key]} ({place})" for key in keys}}


def write_lines(path, rows):
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@contextmanager
def scratch():
    """An empty current folder, and so an empty workspace."""
    with tempfile.TemporaryDirectory() as folder:
        before = Path.cwd()
        os.chdir(folder)
        try:
            yield Path(folder)
        finally:
            os.chdir(before)


@contextmanager
def serving(command):
    """Gives the first line that the process prints: its address."""
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def mock_judge(latency, rate=0):
    return serving([sys.executable, HERE / "mock_judge.py", latency, rate])


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float
    megabytes: float
    output: str


def measured(command):
    """Of a whole process, start-up included."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-2000:]}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Took(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())


def report(what, value, *, at_least=None, at_most=None):
    goal = ""
    if at_least is not None or at_most is not None:
        met = value >= at_least if at_most is None else value <= at_most
        bar = f"at least {at_least}" if at_most is None else f"at most {at_most}"
        goal = f"  ({bar}: {'met' if met else 'MISSED'})"
    print(f"{what}: {value:,.3g}{goal}" if value < 100 else f"{what}: {value:,.0f}{goal}", flush=True)
