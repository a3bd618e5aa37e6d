"""The jobs, a package each, and what they share: options, the session, and the result."""
