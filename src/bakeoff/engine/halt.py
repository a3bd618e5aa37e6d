import asyncio
from contextlib import suppress

from bakeoff.core import Cause, Failure, Stop


class Halt:
    """The switch that ends all new calls. Stored replies are still served, so the result holds them all."""

    def __init__(self) -> None:
        self._stopped = asyncio.Event()
        self._reason = Stop("", "")
        self._refused_a_call = False

    def __bool__(self) -> bool:
        return self._stopped.is_set()

    def stop(self, cause: str, message: str) -> None:
        if not self:
            self._reason = Stop(str(cause), message)
            self._stopped.set()

    def refuse(self, failure: Failure | None = None) -> Failure:
        """The outcome of a call that the halt ended."""
        self._refused_a_call = True
        return failure or Failure(Cause.NOT_RUN, f"The run had stopped. {self._reason.message}")

    def forget(self) -> None:
        """The job has all that it needs, so the refused calls leave nothing undone."""
        self._refused_a_call = False

    @property
    def reason(self) -> Stop | None:
        """Why work was left undone, if any was."""
        return self._reason if self._refused_a_call else None

    async def sleep(self, seconds: float) -> None:
        """Wait, but not past the halt."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopped.wait()
