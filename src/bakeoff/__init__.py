"""Which LLM system is better, why, and how far the judge can be trusted."""
