"""What to ask a judge, and how to read its reply."""
