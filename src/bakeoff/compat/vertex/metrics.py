"""The metric classes, where programs import them from the SDK's `metrics` package."""

from bakeoff.compat.vertex._metrics import (
    CustomMetric,
    MetricPromptTemplateExamples,
    PairwiseMetric,
    PointwiseMetric,
    Rouge,
    TrajectorySingleToolUse,
)
from bakeoff.compat.vertex._templates import PairwiseMetricPromptTemplate, PointwiseMetricPromptTemplate

__all__ = [
    "CustomMetric",
    "MetricPromptTemplateExamples",
    "PairwiseMetric",
    "PairwiseMetricPromptTemplate",
    "PointwiseMetric",
    "PointwiseMetricPromptTemplate",
    "Rouge",
    "TrajectorySingleToolUse",
]
