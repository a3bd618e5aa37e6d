"""From outcomes to figures: tallies, paired differences, gates, traits and themes. It stores nothing."""
