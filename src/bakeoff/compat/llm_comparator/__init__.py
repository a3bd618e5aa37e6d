"""LLM Comparator's Python library: change `from llm_comparator` to `from bakeoff.compat.llm_comparator`."""
