"""What changed between two runs: their set-up, their figures and their cases."""
