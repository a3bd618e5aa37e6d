"""A `score` rubric against people's ratings."""
