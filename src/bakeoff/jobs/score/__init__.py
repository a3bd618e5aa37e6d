"""`score`: rubrics and text metrics, one system at a time."""
