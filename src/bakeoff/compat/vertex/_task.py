import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.compat._shared import refuse
from bakeoff.compat.vertex._generating import FAILURE, LATENCY, agent_columns, responses
from bakeoff.compat.vertex._measuring import (
    BASELINE,
    ERROR,
    Columns,
    Json,
    Measurer,
    needs_reference,
)
from bakeoff.compat.vertex._metrics import (
    BUNDLES,
    AutoraterConfig,
    ComputedMetric,
    CustomMetric,
    JudgedMetric,
    PairwiseMetric,
    PointwiseMetric,
    computed_metric,
)
from bakeoff.compat.vertex._templates import PromptTemplate
from bakeoff.core import InputError, missing_extra
from bakeoff.formats import open_table, write_records
from bakeoff.judges.metrics.trajectory import PREDICTED
from bakeoff.models import resolve
from bakeoff.runs.blocking import wait_for
from bakeoff.runs.fields import as_words
from bakeoff.runs.result import Result
from bakeoff.store import Workspace

if TYPE_CHECKING:
    import pandas

Metric = CustomMetric | JudgedMetric | ComputedMetric

_EXPERIMENT = "vertex_experiment"
_ONLY_IN_2X = re.compile(r"rouge|verbosity|instruction_following|text_quality|(?:multi_turn|trajectory)_\w+")


@dataclass
class EvalResult:
    summary_metrics: dict[str, Any]
    metrics_table: "pandas.DataFrame | None" = None
    metadata: dict[str, Any] | None = None
    runs: dict[str, Result] = field(default_factory=dict, repr=False)
    """By metric, Bakeoff's own result, with its intervals."""


class EvalTask:
    def __init__(
        self,
        *,
        dataset: Any,
        metrics: Sequence[str | Metric],
        experiment: str | None = None,
        content_column_name: str = "content",
        reference_column_name: str = "reference",
        response_column_name: str = "response",
        metric_column_mapping: Mapping[str, str] | None = None,
        output_uri_prefix: str = "",
        autorater_config: AutoraterConfig | None = None,
        judge: Any = None,
    ) -> None:
        """`judge` is any Bakeoff model or function; by default, the one that BAKEOFF_JUDGE names."""
        for name, value in (("dataset", dataset), ("output_uri_prefix", output_uri_prefix)):
            if isinstance(value, str) and "://" in value:
                raise InputError(f"Bakeoff cannot honour {name}={value!r}. Use a local path or a DataFrame.")
        self.dataset, self.metrics, self.experiment = _frame(dataset), metrics, experiment
        self._output, self._judge, self._config = (
            output_uri_prefix,
            judge,
            autorater_config or AutoraterConfig(),
        )
        prompt = content_column_name if content_column_name in self.dataset else "prompt"
        own = {"prompt": prompt, "reference": reference_column_name, "response": response_column_name}
        self._columns = {**own, **(metric_column_mapping or {})}
        has_old_columns = bool({content_column_name, "instruction"} & {*self.dataset})
        self._score_endings = _score_endings(metrics or (), bool(metric_column_mapping), has_old_columns)

    def evaluate(
        self,
        *,
        model: Any = None,
        runnable: Any = None,
        prompt_template: str | PromptTemplate | None = None,
        experiment_run_name: str | None = None,
        response_column_name: str | None = None,
        baseline_model_response_column_name: str | None = None,
        retry_timeout: float | None = None,
        output_file_name: str | None = None,
        judge: Any = None,
        **others: Any,
    ) -> EvalResult:
        refuse({name: value for name, value in others.items() if value is not None}, "evaluate")
        if experiment_run_name and not self.experiment:
            raise InputError("experiment_run_name needs an `experiment` on the EvalTask.")
        metrics, table = _expanded(self.metrics), self.dataset.copy()
        renamed = {"response": response_column_name, BASELINE: baseline_model_response_column_name}
        columns = {
            BASELINE: BASELINE,
            **self._columns,
            **{key: name for key, name in renamed.items() if name},
        }
        models = {
            key: each
            for key, each in (("response", model), (BASELINE, _baseline_model(metrics)))
            if each is not None
        }
        if prompt_template is not None:
            table["completed_prompt"] = _completed(prompt_template, table)
        measurer = Measurer(judge or self._judge, self._config, retry_timeout)
        if runnable is not None and model is not None:
            raise InputError("Give a `model` or a `runnable`, not both.")
        by_agent = () if runnable is None else ("response", PREDICTED)
        _check(metrics, table, columns, {*models, *by_agent}, measurer)
        asked = "completed_prompt" if prompt_template is not None else columns["prompt"]
        prompts = list(map(as_words, table[asked])) if models or by_agent else []
        for key, each in models.items():
            table[columns[key]] = wait_for(responses(each, key, prompts, retry_timeout))
        if by_agent:
            for key, values in wait_for(agent_columns(runnable, prompts, retry_timeout)).items():
                table[columns.get(key, key)] = values

        records = _records(table)
        rows = [
            {**each, **{key: each[name] for key, name in columns.items() if name in each}} for each in records
        ]
        result = EvalResult({"row_count": len(table)}, table)
        for metric in metrics:
            self._add(result, metric, self._measure(result, metric, measurer, rows, records))
        for key in (LATENCY, FAILURE) if by_agent else ():
            result.summary_metrics |= _mean_and_std(key, list(table[key]))
        self._keep(result, experiment_run_name, output_file_name)
        return result

    def _measure(
        self, result: EvalResult, metric: Metric, measurer: Measurer, rows: list[Json], records: list[Json]
    ) -> Columns:
        if isinstance(metric, CustomMetric):
            given = [
                metric.metric_function({**row, **record}) for row, record in zip(rows, records, strict=True)
            ]
            extra = dict.fromkeys(key for each in given for key in each if key != metric.name)
            return {
                "score": [each[metric.name] for each in given],
                **{key: [x.get(key) for x in given] for key in extra},
            }
        if isinstance(metric, PairwiseMetric):
            columns, run = measurer.pairwise(metric, rows)
        elif isinstance(metric, JudgedMetric):
            columns, run = measurer.pointwise(metric, rows)
        else:
            columns, run = measurer.computed(metric, rows)
        result.runs[str(metric)] = run
        return columns

    def _add(self, result: EvalResult, metric: Metric, columns: Columns) -> None:
        table, summary = result.metrics_table, result.summary_metrics
        assert table is not None
        for key, values in columns.items():
            for ending in self._score_endings if key == "score" else [f"/{key}"]:
                table[f"{metric}{ending}"] = values
        if isinstance(metric, PairwiseMetric):
            judged = [choice for choice in columns["pairwise_choice"] if choice != ERROR]
            for side in ("candidate", "baseline"):
                summary[f"{metric}/{side}_model_win_rate"] = (
                    judged.count(side.upper()) / len(judged) if judged else None
                )
            failed = len(table) - len(judged)
        else:
            summary |= _mean_and_std(str(metric), columns["score"])
            failed = sum(score is None or score != score for score in columns["score"])
        summary |= {f"{metric}/failed": failed} if failed else {}

    def _keep(self, result: EvalResult, run_name: str | None, file_name: str | None) -> None:
        assert result.metrics_table is not None
        if self._output or file_name:
            write_records(
                _records(result.metrics_table), Path(self._output, file_name or "eval_results.csv"), "csv"
            )
        if self.experiment:
            first = next((each.run.id for each in result.runs.values()), None)
            result.metadata = {"experiment": self.experiment, "experiment_run": run_name or first}
            with Workspace(create=True) as workspace:
                earlier = workspace.runs.attachment(_EXPERIMENT, self.experiment, list) or []
                own = {
                    "run_name": run_name or first,
                    **{f"metric.{key}": x for key, x in result.summary_metrics.items()},
                }
                workspace.runs.attach(_EXPERIMENT, self.experiment, [*earlier, own])

    def display_runs(self) -> "pandas.DataFrame":
        """The experiment's runs, which are kept in the workspace."""
        import pandas

        if not self.experiment:
            raise InputError("display_runs needs an `experiment` on the EvalTask.")
        with Workspace() as workspace:
            return pandas.DataFrame(workspace.runs.attachment(_EXPERIMENT, self.experiment, list) or [])


def _score_endings(metrics: Sequence[str | Metric], has_mapping: bool, has_old_columns: bool) -> list[str]:
    """1.56 puts a score in `M`, and 2.x in `M/score`. Where it is unclear which is meant, it is in both."""
    if has_mapping or any(getattr(each, "metric_prompt_template", None) for each in metrics):
        return ["/score"]
    names = list(map(str, metrics))
    is_old = has_old_columns or any(name in BUNDLES for name in names)
    return [""] if is_old and not any(map(_ONLY_IN_2X.fullmatch, names)) else ["", "/score"]


def _mean_and_std(name: str, values: Sequence[float | None]) -> dict[str, float]:
    import pandas

    series: Any = pandas.Series(values, dtype=float)
    return {f"{name}/mean": float(series.mean()), f"{name}/std": float(series.std())}


def _frame(dataset: Any) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise missing_extra("pandas", "bakeoff.compat.vertex") from None
    if isinstance(dataset, str | os.PathLike):
        dataset = [cells for _, cells in open_table(dataset).records()]
    return pandas.DataFrame(dataset)


def _records(table: "pandas.DataFrame") -> list[Json]:
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return [{str(name): value for name, value in each.items()} for each in records]


def _expanded(metrics: Sequence[str | Metric]) -> list[Metric]:
    if not metrics:
        raise InputError("Give at least one metric.")
    every = [
        each
        for metric in metrics
        for each in (BUNDLES.get(metric, [metric]) if isinstance(metric, str) else [metric])
    ]
    chosen: dict[str, str | Metric] = {}
    for each in every:
        if chosen.setdefault(str(each), each) != each:
            raise InputError(f"Two metrics are named {each}. Rename one.")
    return [_named(each) if isinstance(each, str) else each for each in chosen.values()]


def _named(name: str) -> Metric:
    judged = PairwiseMetric if name.startswith("pairwise_") else PointwiseMetric
    return computed_metric(name) or judged(metric=name)


def _baseline_model(metrics: Sequence[Metric]) -> Any:
    first, *others = [each.baseline_model for each in metrics if isinstance(each, PairwiseMetric)] or [None]
    if any(each != first for each in others):
        raise InputError("All pairwise metrics must have the same baseline_model.")
    return first


def _completed(template: str | PromptTemplate, table: "pandas.DataFrame") -> list[str]:
    template = template if isinstance(template, PromptTemplate) else PromptTemplate(template)
    if missing := sorted(template.placeholders - {*table}):
        raise InputError(f"The prompt_template has {{{missing[0]}}}, and the dataset has no such column.")
    return [
        str(template.assemble(**{x: as_words(row[x]) for x in template.placeholders}))
        for row in _records(table)
    ]


def _check(
    metrics: Sequence[Metric],
    table: "pandas.DataFrame",
    columns: Mapping[str, str],
    generated: set[str],
    measurer: Measurer,
) -> None:
    """Before any call is paid for."""
    needed = {"prompt"} if generated and "completed_prompt" not in table else set()
    for column in sorted(columns.get(key, key) for key in generated):
        if column in table:
            raise InputError(f"A model is given, and the dataset has a `{column}` column already. Drop one.")
    for metric in metrics:
        if isinstance(metric, ComputedMetric):
            needed |= {*metric.needs}
        elif isinstance(metric, JudgedMetric) or PREDICTED not in table:
            needed.add("response")
        if isinstance(metric, JudgedMetric):
            resolve(measurer.options(metric)["judge"])
            needed |= metric.template.placeholders if metric.template else set()
        needed |= {BASELINE} if isinstance(metric, PairwiseMetric) else set()
        if isinstance(metric, JudgedMetric) and needs_reference(metric):
            needed.add("reference")
    for key in sorted(needed - generated):
        if key == "prompt" and columns[key] not in table and "completed_prompt" in table:
            table[columns[key]] = table["completed_prompt"]
        if columns.get(key, key) not in table:
            raise KeyError(f"The dataset needs a `{columns.get(key, key)}` column.")
