"""`audit`: how far a judge can be trusted."""
