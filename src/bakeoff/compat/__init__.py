"""Drop-ins for the tools that Bakeoff replaces. Only the names in docs/migrating.md are public."""
