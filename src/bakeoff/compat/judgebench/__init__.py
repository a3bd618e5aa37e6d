"""JudgeBench's `utils` modules and its runner."""

from bakeoff.compat.judgebench import file_operations, judges, metrics, models, prompts
from bakeoff.compat.judgebench._running import judge_pairs

__all__ = ["file_operations", "judge_pairs", "judges", "metrics", "models", "prompts"]
