"""Every model call of every job passes through here: cache, retries, rate limits and caps."""

from bakeoff.engine.engine import Engine
from bakeoff.engine.settings import EngineSettings

__all__ = ["Engine", "EngineSettings"]
