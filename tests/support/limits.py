"""Rate limits as servers keep them. `refusal(now)` is None for a call let in, else seconds to wait."""

import math
from collections import deque


class TokenBucket:
    def __init__(self, rate, burst):
        self.rate, self.burst = rate, burst
        self._tokens, self._filled = burst, -math.inf

    def refusal(self, now):
        self._tokens = min(self.burst, self._tokens + (now - self._filled) * self.rate)
        self._filled = now
        if self._tokens < 1:
            return (1 - self._tokens) / self.rate
        self._tokens -= 1
        return None


class FixedWindow:
    def __init__(self, rate, seconds):
        self.rate, self.burst, self._seconds = rate, rate * seconds, seconds
        self._window, self._used = None, 0

    def refusal(self, now):
        window, into = divmod(now, self._seconds)
        if window != self._window:
            self._window, self._used = window, 0
        if self._used >= self.burst:
            return self._seconds - into
        self._used += 1
        return None


class SlidingWindow:
    def __init__(self, rate, seconds):
        self.rate, self.burst, self._seconds = rate, rate * seconds, seconds
        self._admitted = deque()

    def refusal(self, now):
        while self._admitted and self._admitted[0] <= now - self._seconds:
            self._admitted.popleft()
        if len(self._admitted) >= self.burst:
            return self._admitted[0] + self._seconds - now
        self._admitted.append(now)
        return None


HINTS = {"none": lambda wait: None, "whole seconds": math.ceil, "exact": lambda wait: wait}
"""What a server's Retry-After makes of the true wait."""
