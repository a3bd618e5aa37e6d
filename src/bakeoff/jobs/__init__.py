"""The jobs, a package each. None imports another: what they share is in `runs` and `analysis`."""
