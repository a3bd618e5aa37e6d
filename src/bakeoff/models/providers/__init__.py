"""Models behind a server: a module for each provider, and what they share."""
