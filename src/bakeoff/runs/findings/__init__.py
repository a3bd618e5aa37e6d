"""A stored comparison's findings: finding and keeping them."""
