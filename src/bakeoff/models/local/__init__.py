"""Models that run in this process, or on a Ray cluster."""

LOCAL = "local"
DOWNLOAD = "a 5.1 GB download"
OFFER = f"such as --judge {LOCAL} (no key; {DOWNLOAD})"
"""Ends a sentence that asks the user to name a judge."""
