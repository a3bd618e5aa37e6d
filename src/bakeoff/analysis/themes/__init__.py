"""Why one side wins: the judge's reasons, grouped into themes."""
