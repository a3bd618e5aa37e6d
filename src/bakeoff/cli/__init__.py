"""The `bakeoff` command: thin shells over the jobs."""
