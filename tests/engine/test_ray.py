"""The embedded judge on a real Ray cluster of two nodes, both on loopback."""

import csv
import json
import os
import signal
import subprocess
import sys
from importlib.resources import files

import pytest
from support.scripted import as_csv

import bakeoff
from bakeoff.models.local import ray_cluster

SIDES = {"a": "SmolLM2-135M", "b": "SmolLM2-1.7B"}
with (files("bakeoff") / "demo" / "questions.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))[:12]


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster.keeping_to_this_machine():
        from ray.cluster_utils import Cluster

        small = {"num_cpus": 1, "object_store_memory": 100_000_000}
        nodes = Cluster(initialize_head=True, head_node_args={**small, "include_dashboard": False})
        try:
            nodes.add_node(**small)
            yield nodes
        finally:
            nodes.shutdown()


def chances(result):
    return [row["verdicts"][0]["fields"]["scores"] for row in result.records()]


def test_two_nodes_give_one_process_results_though_a_worker_is_killed(cluster, monkeypatch, tmp_path):
    # In a new process, as the workers are: this one may have chosen another library for its arithmetic.
    command = [sys.executable, "-m", "bakeoff", "compare", as_csv(ROWS), "--a", SIDES["a"], "--b", SIDES["b"]]
    subprocess.run(command, check=True, capture_output=True)
    alone = chances(bakeoff.load())
    monkeypatch.setenv("BAKEOFF_HOME", str(tmp_path / "other"))
    monkeypatch.setattr("bakeoff.models.local.embedded.EmbeddedRuntime.batch_size", 2)
    next_idle, taken, nodes = ray_cluster.RayExecutor._next_idle, [], set()

    async def killing_the_third(executor):
        actor, place = await next_idle(executor)
        taken.append(actor)
        for each in executor.actors[:2] if len(taken) == 3 else ():
            nodes.add(
                await each.__ray_call__.remote(
                    lambda _: __import__("ray").get_runtime_context().get_node_id()
                )
            )
        if len(taken) == 3:
            os.kill(await actor.__ray_call__.remote(lambda _: os.getpid()), signal.SIGKILL)
        return actor, place

    monkeypatch.setattr(ray_cluster.RayExecutor, "_next_idle", killing_the_third)
    result = bakeoff.compare(ROWS, **SIDES, ray=cluster.address)
    assert (chances(result), result.to_dict()["calls"]["errors"], len(nodes)) == (alone, 0, 2)


def test_the_flag_alone_starts_a_cluster_on_this_machine():
    data = files("bakeoff") / "demo" / "questions.csv"
    command = [sys.executable, "-m", "bakeoff", "compare", "--ray", data, "--limit", "2", "--json"]
    ran = subprocess.run([*command, "--a", SIDES["a"], "--b", SIDES["b"]], capture_output=True, text=True)
    assert json.loads(ran.stdout)["judged"] == 2
