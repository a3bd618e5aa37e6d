"""In-process models as actors on a Ray cluster. They only compute: the driver alone writes the workspace."""

import asyncio
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from bakeoff.core import Cause, InputError, missing_extra
from bakeoff.models.base import CallError, Request
from bakeoff.models.local.batching import InProcessModel, Outcome, Runtime

LOCAL = "local"
CORES_PER_ACTOR = 4
DEATHS_PER_BATCH = 3
SECONDS_WITH_NO_ACTOR = 1800.0
"""Long enough for a new node to download a large model."""


@contextmanager
def keeping_to_this_machine() -> Iterator[Any]:
    """Gives `ray`, set to start a cluster on loopback that reports to nobody."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import ray
    from ray._private import node, ray_constants

    # With no dashboard, all that Ray's API server does is ask cloud metadata services where it is running.
    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(node.Node, "start_api_server"),
    ):
        yield ray


@contextmanager
def on_ray(models: Sequence[InProcessModel], address: str) -> Iterator[None]:
    """A connection that the caller has made is used as it is, and left open."""
    if not find_spec("ray"):
        raise missing_extra("ray", "--ray")
    connected = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if not connected:
        _connect(address)
    import ray

    before = [model.executor for model in models]
    try:
        for model in models:
            model.executor = RayExecutor(model.runtime, _places(ray.nodes(), model.runtime, len(models)))
        yield
    finally:
        for model, executor in zip(models, before, strict=True):
            model.executor = executor
        if not connected:
            ray.shutdown()


def _connect(address: str) -> None:
    quiet: dict[str, Any] = {"log_to_driver": False, "logging_level": "error"}
    try:
        if address == LOCAL:
            with keeping_to_this_machine() as local:
                local.init(LOCAL, include_dashboard=False, **quiet)
        else:
            os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
            import ray

            ray.init(address, **quiet)
    except Exception as error:  # Ray raises built-in errors of many kinds
        raise InputError(f"--ray {address}: the cluster cannot be reached. {error}") from error


def _places(nodes: Sequence[Any], runtime: Runtime, models: int) -> list[dict[str, float]]:
    """What each actor reserves. Several models share every GPU and core, so that none waits for another."""
    resources = [each["Resources"] for each in nodes if each["Alive"]]
    gpus = int(sum(each.get("GPU", 0) for each in resources))
    if gpus and runtime.uses_gpu:
        return [{"num_gpus": 1 / models, "num_cpus": 0}] * gpus
    places = []
    for node in (each for each in resources if each.get("CPU", 0) >= 1):
        cores = int(node["CPU"])
        actors = cores // CORES_PER_ACTOR
        if runtime.gigabytes:  # each actor holds the weights anew
            actors = min(actors, int(node.get("memory", 0) / 1e9 / runtime.gigabytes / models))
        actors = max(1, actors)
        places += [{"num_cpus": cores // actors // models or 1 / models} for _ in range(actors)]
    if not places:
        raise InputError("--ray: the cluster has no node with a CPU to spare.")
    return places


class _Actor:
    def load(self, runtime: Runtime, cores: float) -> CallError | None:
        runtime.threads = max(1, int(cores))
        self._runtime = runtime
        try:
            runtime.load()
        except CallError as error:
            return error
        return None

    def run(self, requests: list[Request]) -> list[Outcome]:
        return self._runtime.run(requests)


class RayExecutor:
    """An actor takes batches only once it has loaded, so one that finds no node holds up nothing."""

    def __init__(self, runtime: Runtime, places: Sequence[dict[str, float]]) -> None:
        self.slots = len(places)
        self.actors: list[Any] = []
        self._runtime, self._places = runtime, places
        self._idle: asyncio.Queue[tuple[Any, dict[str, float]] | CallError] = asyncio.Queue()
        self._loading: set[asyncio.Task[None]] = set()

    def _start(self, place: dict[str, float]) -> None:
        self._loading.add(asyncio.create_task(self._load(place)))

    async def _load(self, place: dict[str, float]) -> None:
        import ray

        for _ in range(DEATHS_PER_BATCH):
            try:
                self.actors.append(
                    actor := ray.remote(_Actor).options(**place, scheduling_strategy="SPREAD").remote()
                )
                self._idle.put_nowait(
                    await actor.load.remote(self._runtime, place["num_cpus"]) or (actor, place)
                )
                return
            except Exception as error:
                reason = str(error).strip().rpartition("\n")[2]
        self._idle.put_nowait(
            CallError(
                Cause.SETUP,
                f"A Ray worker could not load the model. Is Bakeoff installed on every node? {reason}",
            )
        )

    async def run(self, requests: list[Request]) -> list[Outcome]:
        from ray.exceptions import RayActorError

        for place in () if self._loading else self._places:
            self._start(place)
        for _ in range(DEATHS_PER_BATCH + self.slots):
            actor, place = await self._next_idle()
            try:
                outcomes: list[Outcome] = await actor.run.remote(requests)
            except RayActorError:
                self._start(place)
                continue
            except Exception:
                self._idle.put_nowait((actor, place))
                raise
            self._idle.put_nowait((actor, place))
            return outcomes
        raise CallError(
            Cause.SERVER, "Every Ray worker that took this batch died. They may be short of memory."
        )

    async def _next_idle(self) -> tuple[Any, dict[str, float]]:
        try:
            idle = await asyncio.wait_for(self._idle.get(), SECONDS_WITH_NO_ACTOR)
        except TimeoutError:
            idle = CallError(
                Cause.SETUP, "No Ray worker became ready. See `ray status` for what the cluster lacks."
            )
        if isinstance(idle, CallError):
            self._idle.put_nowait(idle)
            raise idle
        return idle

    async def aclose(self) -> None:
        import ray

        for task in self._loading:
            task.cancel()
        await asyncio.gather(*self._loading, return_exceptions=True)
        for actor in self.actors:
            ray.kill(actor)
