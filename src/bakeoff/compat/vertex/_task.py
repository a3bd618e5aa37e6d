import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.compat._shared import engine_for, refuse
from bakeoff.compat.vertex._measuring import (
    BASELINE,
    ERROR,
    Columns,
    Json,
    Measurer,
    as_model,
    needs_reference,
)
from bakeoff.compat.vertex._metrics import (
    BUNDLES,
    AutoraterConfig,
    CustomMetric,
    JudgedMetric,
    PairwiseMetric,
    PointwiseMetric,
)
from bakeoff.compat.vertex._templates import PromptTemplate
from bakeoff.core import Case, Failure, InputError, missing_extra
from bakeoff.engine.streaming import together
from bakeoff.formats import open_table, write_records
from bakeoff.judges.metrics.computed import COMPUTED
from bakeoff.models import resolve
from bakeoff.runs.blocking import wait_for
from bakeoff.runs.fields import as_words
from bakeoff.runs.result import Result
from bakeoff.runs.systems import System
from bakeoff.store import Workspace

if TYPE_CHECKING:
    import pandas

Metric = str | CustomMetric | JudgedMetric

_EXPERIMENT = "vertex_experiment"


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
        metrics: Sequence[Metric],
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
        # 1.56 puts a score in `M`, and 2.x in `M/score`. Where nothing tells which is meant, it is in both.
        templated = (getattr(each, "metric_prompt_template", None) for each in metrics or ())
        newer = metric_column_mapping or any(templated)
        older = {content_column_name, "instruction"} & {*self.dataset} or any(
            x in BUNDLES for x in map(str, metrics or ())
        )
        self._score_endings = ["/score"] if newer else [""] if older else ["", "/score"]

    def evaluate(
        self,
        *,
        model: Any = None,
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
        _check(metrics, table, columns, models, measurer)
        for key, each in models.items():
            prompts = table["completed_prompt" if prompt_template is not None else columns["prompt"]]
            table[columns[key]] = wait_for(_responses(each, key, list(map(as_words, prompts)), retry_timeout))

        records = _records(table)
        rows = [
            {**each, **{key: each[name] for key, name in columns.items() if name in each}} for each in records
        ]
        result = EvalResult({"row_count": len(table)}, table)
        for metric in metrics:
            self._add(result, metric, self._measure(result, metric, measurer, rows, records))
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
        import pandas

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
            scores: Any = pandas.Series(columns["score"], dtype=float)
            summary |= {f"{metric}/mean": float(scores.mean()), f"{metric}/std": float(scores.std())}
            failed = int(scores.isna().sum())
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


def _expanded(metrics: Sequence[Metric]) -> list[Metric]:
    if not metrics:
        raise InputError("Give at least one metric.")
    every = [
        each
        for metric in metrics
        for each in (BUNDLES.get(metric, [metric]) if isinstance(metric, str) else [metric])
    ]
    chosen: dict[str, Metric] = {}
    for each in every:
        if chosen.setdefault(str(each), each) != each:
            raise InputError(f"Two metrics are named {each}. Rename one.")
    return [
        each
        if not isinstance(each, str) or each in COMPUTED
        else (PairwiseMetric if each.startswith("pairwise_") else PointwiseMetric)(metric=each)
        for each in chosen.values()
    ]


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
    models: Json,
    measurer: Measurer,
) -> None:
    """Before any call is paid for."""
    needed = {"response"} | ({"prompt"} if models and "completed_prompt" not in table else set())
    for key in models:
        if columns[key] in table:
            raise InputError(
                f"A model is given, and the dataset has a `{columns[key]}` column already. Drop one."
            )
    for metric in metrics:
        if isinstance(metric, JudgedMetric):
            resolve(measurer.options(metric)["judge"])
            needed |= metric.template.placeholders if metric.template else set()
        needed |= {BASELINE} if isinstance(metric, PairwiseMetric) else set()
        if isinstance(metric, str) or (isinstance(metric, JudgedMetric) and needs_reference(metric)):
            needed.add("reference")
    for key in sorted(needed - models.keys()):
        if key == "prompt" and columns[key] not in table and "completed_prompt" in table:
            table[columns[key]] = table["completed_prompt"]
        if columns.get(key, key) not in table:
            raise KeyError(f"The dataset needs a `{columns.get(key, key)}` column.")


async def _responses(
    model: Any, side: str, prompts: Sequence[str], seconds: float | None
) -> list[str | None]:
    """None where the model gave none. Each metric then reports that row as failed."""
    resolved = resolve(as_model(model))
    system = System(resolved.name, model=resolved)
    async with engine_for([resolved], seconds) as engine:
        written = await together(system.respond(engine, Case("", prompt), side) for prompt in prompts)
    return [None if isinstance(each, Failure) else each.text for each in written]
