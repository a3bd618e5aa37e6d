"""Thin adapters for users of the tools that Bakeoff replaces."""
