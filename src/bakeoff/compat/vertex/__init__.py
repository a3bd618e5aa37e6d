"""Vertex AI's evaluation SDK, of 1.56 and of 2.x, with any judge and no Google account."""

from bakeoff.compat.vertex import metrics, notebook_utils
from bakeoff.compat.vertex._metrics import (
    AutoraterConfig,
    CustomMetric,
    MetricPromptTemplateExamples,
    PairwiseMetric,
    PointwiseMetric,
    Rouge,
    TrajectorySingleToolUse,
    make_metric,
)
from bakeoff.compat.vertex._task import EvalResult, EvalTask
from bakeoff.compat.vertex._templates import (
    PairwiseMetricPromptTemplate,
    PointwiseMetricPromptTemplate,
    PromptTemplate,
)

__all__ = [
    "AutoraterConfig",
    "CustomMetric",
    "EvalResult",
    "EvalTask",
    "MetricPromptTemplateExamples",
    "PairwiseMetric",
    "PairwiseMetricPromptTemplate",
    "PointwiseMetric",
    "PointwiseMetricPromptTemplate",
    "PromptTemplate",
    "Rouge",
    "TrajectorySingleToolUse",
    "make_metric",
    "metrics",
    "notebook_utils",
]
