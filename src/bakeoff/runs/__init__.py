"""What every job shares: options, systems, judges, the session, labels and the result."""
