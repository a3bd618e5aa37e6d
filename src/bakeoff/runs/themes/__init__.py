"""A stored comparison's themes: finding, keeping and editing them."""
