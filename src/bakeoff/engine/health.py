"""Tells a server that is down from a few cases that always fail.

One case can make many calls, so failures are counted by case.
"""

from bakeoff.core import Cause
from bakeoff.engine.streaming import current_case
from bakeoff.models.base import CallError

PATIENCE = 150.0
"""Seconds for which a server that has been answering may be down."""
CASES_OF_AN_OUTAGE = 3
REFUSALS_WITH_NO_SUCCESS = 20
UNREADABLE_CASES_WITH_NO_SUCCESS = 20
STORED_REPLIES_PER_LEFTOVER = 4
_BUSY = (498, 503, 529)
"""Statuses that speak of the server, whatever it was asked."""


class Health:
    def __init__(self) -> None:
        self._reused = 0
        self._has_answered = False
        self._has_been_usable = False
        self._failing: dict[object, float] = {}
        """When each case's failing call was sent, unless one sent after it has since been answered."""
        self._failing_since = 0.0
        self._lost_cases: set[object] = set()
        self._lost_calls = 0
        self._reused_before_silence: int | None = None
        self._refused_cases: set[object] = set()
        self._refused_calls = 0
        self._has_been_read = False
        self._unreadable_cases: set[object] = set()

    def reused(self) -> None:
        self._reused += 1

    def asking(self) -> None:
        if self._reused_before_silence is None:
            self._reused_before_silence = self._reused

    def answered(self, sent_at: float, now: float, *, refused: bool) -> None:
        self._has_answered = True
        self._has_been_usable = self._has_been_usable or not refused
        self._lost_calls, self._reused_before_silence = 0, None
        self._lost_cases.clear()
        if self._failing:
            self._failing = {case: at for case, at in self._failing.items() if at > sent_at}
            self._failing_since = now

    def failing(self, sent_at: float, now: float) -> None:
        """A call has met its first fault."""
        if not self._failing:
            self._failing_since = now
        self._failing.setdefault(current_case(), sent_at)

    def worth_waiting(self, error: CallError, first_failed_at: float, now: float) -> bool:
        """Whether the fault is the server's and may pass, so that it does not count against the call."""
        if not self._has_answered or error.cause not in (Cause.SERVER, Cause.CONNECTION):
            return False
        if self.has_been_down_too_long(now) or now - first_failed_at > 2 * PATIENCE:
            return False
        if len(self._failing) >= CASES_OF_AN_OUTAGE:
            return True
        return error.status in _BUSY and now - first_failed_at < PATIENCE

    def has_been_down_too_long(self, now: float) -> bool:
        if len(self._failing) < CASES_OF_AN_OUTAGE or not self._has_answered:
            return False
        return now - self._failing_since > PATIENCE

    def lost(self) -> None:
        """A call has used up its attempts."""
        self._lost_calls += 1
        self._lost_cases.add(current_case())

    @property
    def is_down(self) -> bool:
        """Failures scattered among stored replies are what an earlier run left over, and no outage."""
        if len(self._lost_cases) < CASES_OF_AN_OUTAGE:
            return False
        among = self._reused - (self._reused_before_silence or 0)
        return self._lost_calls * STORED_REPLIES_PER_LEFTOVER > among

    @property
    def has_never_worked(self) -> bool:
        return not (self._has_been_usable or self._reused)

    def read(self) -> None:
        self._has_been_read = True

    def unreadable(self) -> bool:
        """Count a reply that could not be read. True if it seems that none will be."""
        if self._has_been_read or self._reused:
            return False
        self._unreadable_cases.add(current_case())
        return len(self._unreadable_cases) >= UNREADABLE_CASES_WITH_NO_SUCCESS

    def refused(self) -> bool:
        """Count a call that was turned down. True if it seems that all will be."""
        if not self.has_never_worked:
            return False
        self._refused_calls += 1
        self._refused_cases.add(current_case())
        return (
            self._refused_calls >= REFUSALS_WITH_NO_SUCCESS and len(self._refused_cases) >= CASES_OF_AN_OUTAGE
        )
