"""People's labels: who is shown what, and the figures that the labels give."""

from bakeoff.runs.labels.keys import is_flipped, pair_key
from bakeoff.runs.labels.pairs import HumanFigures, RunLabels, with_stored_labels

__all__ = ["HumanFigures", "RunLabels", "is_flipped", "pair_key", "with_stored_labels"]
