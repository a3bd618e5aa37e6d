"""Waiting for a call that another command is making."""

import asyncio
import sys
from contextlib import suppress

from bakeoff.engine.halt import Halt
from bakeoff.store.claims import Claims

FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0
SILENT_SECONDS = 30.0


class Claimant:
    def __init__(self, claims: Claims, halt: Halt) -> None:
        self._claims = claims
        self._halt = halt
        self._has_told = False

    async def take(self, key: bytes) -> bool:
        """False if the run stopped while another command held it."""
        pause, waited = FIRST_PAUSE, 0.0
        while not self._claims.take(key):
            if self._halt:
                return False
            await asyncio.sleep(pause)
            pause, waited = min(LONGEST_PAUSE, 1.5 * pause), waited + pause
            if waited > SILENT_SECONDS and not self._has_told:
                self._has_told = True
                tell("Waiting for replies that another Bakeoff command on this workspace has asked for.")
        return True

    def release(self, key: bytes) -> None:
        self._claims.release(key)


def tell(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr)
