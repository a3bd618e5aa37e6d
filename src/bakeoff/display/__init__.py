"""A job says what to show once, as blocks; these modules draw them as terminal text, Markdown or HTML."""
