import json
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas
import pytest
from support.scripted import Recording, fair
from support.wire import WireServer

from bakeoff.compat import vertex
from bakeoff.compat.vertex import (
    AutoraterConfig,
    EvalTask,
    MetricPromptTemplateExamples,
    PairwiseMetric,
    PointwiseMetric,
    PointwiseMetricPromptTemplate,
    PromptTemplate,
    make_metric,
)


def rates_four(prompt):
    return json.dumps({"reasoning": "Good.", "rating": 4})


def test_a_pairwise_program_for_1_56():
    class Baseline:
        def generate_content(self, prompt):
            return SimpleNamespace(text="quality 2")

    dataset = pandas.DataFrame({"instruction": ["Sum up"] * 5, "context": ["3", "3", "1", "2", "?"]})
    metric = PairwiseMetric(metric="summarization_quality", baseline_model=Baseline())
    task = EvalTask(dataset=dataset, metrics=[metric], experiment="trial", judge=fair)
    with pytest.warns(UserWarning, match="1 failed"):
        result = task.evaluate(
            model=lambda prompt: f"quality {prompt[-1]}",
            prompt_template="{instruction}: {context}",
            experiment_run_name="one",
        )
    name, table = "pairwise_summarization_quality", result.metrics_table
    assert list(table)[2:] == [
        *("completed_prompt", "response", "baseline_model_response"),
        *(f"{name}/{key}" for key in ("explanation", "confidence", "pairwise_choice")),
    ]
    assert list(table[f"{name}/pairwise_choice"]) == ["CANDIDATE", "CANDIDATE", "BASELINE", "TIE", "Error"]
    assert result.summary_metrics == {
        "row_count": 5,
        f"{name}/candidate_model_win_rate": 0.5,
        f"{name}/baseline_model_win_rate": 0.25,
        f"{name}/failed": 1,
    }
    assert (list(task.display_runs()["run_name"]), list(dataset)) == (["one"], ["instruction", "context"])


def test_bundles_and_custom_metrics_for_1_56(monkeypatch):
    length = make_metric("length", lambda row: {"length": len(row["answer"]), "unit": "letters"})
    dataset = {"content": ["Q1", "Q2"], "answer": ["red kite", "blue"], "reference": ["red kite"] * 2}
    with WireServer(lambda call: rates_four(call.text)) as server:
        monkeypatch.setenv("BAKEOFF_JUDGE", server.spec())
        metrics = ["text_generation_similarity", "text_generation_quality", length]
        result = EvalTask(dataset=dataset, metrics=metrics, response_column_name="answer").evaluate()
    assert list(result.metrics_table)[3:] == [
        *("exact_match", "bleu", "rouge_1", "rouge_2", "rouge_l", "rouge_l_sum"),
        *(f"{name}{key}" for name in ("coherence", "fluency") for key in ("/explanation", "/confidence", "")),
        *("length", "length/unit"),
    ]
    summary = result.summary_metrics
    assert [
        summary[key] for key in ("bleu/mean", "bleu/std", "fluency/mean", "length/mean")
    ] == pytest.approx([0.5, 0.5**0.5, 4, 6])
    assert (len(server.calls), any("<reference>" in call.text for call in server.calls)) == (2 * 2 * 4, False)


def test_a_program_for_2_x_with_its_own_prompts():
    def respond(prompt):
        if "Rate" in prompt:
            return rates_four(prompt)
        return json.dumps({"explanation": "So.", "pairwise_choice": "A" if "A=new" in prompt else "B"})

    judge = Recording(respond)
    form = PointwiseMetricPromptTemplate(
        criteria={"wit": "Rate its {wit}."},
        rating_rubric={"1": "dull", "5": "witty"},
        input_variables=["topic"],
    )
    metrics = [
        PointwiseMetric(metric="wit", metric_prompt_template=form),
        PairwiseMetric(
            metric="duel", metric_prompt_template='{"x": 1} {prompt} A={baseline_model_response} B={response}'
        ),
        "exact_match",
    ]
    dataset = {
        "prompt": ["{response}"],
        "Theme": ["cats"],
        "response": ["new"],
        "old": ["old"],
        "reference": ["new"],
    }
    config = AutoraterConfig(sampling_count=2, autorater_model=judge)
    task = EvalTask(
        dataset=dataset, metrics=metrics, metric_column_mapping={"topic": "Theme"}, autorater_config=config
    )
    (row,) = task.evaluate(baseline_model_response_column_name="old").metrics_table.to_dict("records")
    assert [
        row[key] for key in ("wit/score", "duel/pairwise_choice", "duel/confidence", "exact_match/score")
    ] == [4, "CANDIDATE", 1, 1]
    assert "Rate its {wit}." in judge.prompts[0] and "cats" in judge.prompts[0]
    assert (len(judge.prompts), any('{"x": 1} {response} A=old B=new' in each for each in judge.prompts)) == (
        4,
        True,
    )


def test_the_example_metrics():
    metrics = [
        MetricPromptTemplateExamples.Pointwise.FLUENCY,
        PointwiseMetric(
            metric="own", metric_prompt_template=MetricPromptTemplateExamples.get_prompt_template("coherence")
        ),
    ]
    summary = (
        EvalTask(dataset={"prompt": ["Q"], "response": ["A"]}, metrics=metrics, judge=rates_four)
        .evaluate()
        .summary_metrics
    )
    assert (summary["fluency/mean"], summary["own/mean"]) == (4, 4)


def test_a_prompt_template_fills_in_part_and_in_one_pass():
    partly = PromptTemplate("{a} and {b}").assemble(a="{b}")
    assert (partly.placeholders, str(partly.assemble(b="x"))) == ({"b"}, "{b} and x")


ROW = {"prompt": ["Q"], "response": ["A"], "baseline_model_response": ["B"]}


@pytest.mark.parametrize(
    ("task", "call", "error", "message"),
    [
        ({"dataset": "bq://p.d.t"}, {}, ValueError, "dataset='bq://p.d.t'"),
        ({"metrics": []}, {}, ValueError, "at least one metric"),
        ({"metrics": ["fluency", "bleu"]}, {}, KeyError, "reference"),
        ({}, {"model": str}, ValueError, "`response` column already"),
        ({}, {"prompt_template": "{nope}"}, ValueError, "nope"),
        ({}, {"experiment_run_name": "x"}, ValueError, "needs an `experiment`"),
        ({}, {"evaluation_service_qps": 3}, ValueError, "`evaluation_service_qps`"),
        (
            {"metrics": ["pairwise_fluency"], "autorater_config": AutoraterConfig(flip_enabled=False)},
            {},
            ValueError,
            "flip_enabled",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_before_any_call(task, call, error, message):
    judge = Recording()
    with pytest.raises(error, match=message):
        EvalTask(**{"dataset": ROW, "metrics": ["fluency"], "judge": judge, **task}).evaluate(**call)
    assert judge.prompts == []


def test_rouge_by_name_and_by_class():
    data = {"response": ["The cats were running. Dogs sat."], "reference": ["Dogs sat. The cat runs."]}

    def mean(metric):
        return vertex.EvalTask(dataset=data, metrics=[metric]).evaluate().summary_metrics["rouge/mean"]

    metrics = [
        "rouge",
        vertex.Rouge(rouge_type="rouge1", use_stemmer=True),
        vertex.Rouge(rouge_type="rougeLsum", split_summaries=True),
    ]
    assert list(map(mean, metrics)) == pytest.approx([4 / 11, 10 / 11, 6 / 11])


def test_an_agent_is_run_and_its_trajectory_measured():
    def call(name):
        return {"tool_name": name, "tool_input": {"city": "Oslo"}}

    def agent(prompt):
        return {"response": "Done.", "predicted_trajectory": [call(name) for name in prompt.split()]}

    data = {"prompt": ["find book", "find", ""], "reference_trajectory": [[call("find"), call("book")]] * 3}
    metrics = [
        "trajectory_exact_match",
        "trajectory_recall",
        vertex.metrics.TrajectorySingleToolUse(tool_name="find"),
    ]
    result = vertex.EvalTask(dataset=data, metrics=metrics).evaluate(runnable=agent)
    assert [list(result.metrics_table[f"{each}/score"]) for each in metrics] == [
        [1, 0, 0],
        [1, 0.5, 0],
        [1, 1, 0],
    ]
    assert (result.summary_metrics["failure/mean"], "latency_in_seconds" in result.metrics_table) == (0, True)
    given = result.metrics_table[["predicted_trajectory", "reference_trajectory"]]
    assert (
        vertex.EvalTask(dataset=given, metrics=metrics[1:2])
        .evaluate()
        .summary_metrics["trajectory_recall/mean"]
        == 0.5
    )


def test_the_notebook_helpers_show_tables_and_plots_with_text_as_text(monkeypatch, capsys):
    data = {"response": ["<b>x</b>", "y"], "reference": ["x", "y"]}
    result = vertex.EvalTask(dataset=data, metrics=["exact_match", "bleu", "rouge_1"]).evaluate()
    helpers, titled = vertex.notebook_utils, [("A <&", result), ("B", result)]

    def show_all():
        helpers.display_eval_result(title="<i>Mine", eval_result=result, metrics=["bleu"])
        helpers.display_explanations(result, num=5)
        helpers.display_radar_plot(titled, metrics=["exact_match", "bleu", "rouge_1"])
        helpers.display_bar_plot(titled, metrics=["exact_match", "absent"])

    show_all()
    assert "bleu/mean" in capsys.readouterr().out
    shown = []
    display = SimpleNamespace(display=lambda bundle, raw: shown.append(bundle))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=object, display=display))
    show_all()
    pages = "".join(each.get("text/html", "") for each in shown)
    assert ("&lt;b&gt;x" in pages, "<b>x" in pages or "<i>" in pages) == (True, False)
    assert all("A <&" in ElementTree.fromstring(each["image/svg+xml"]).itertext() for each in shown[-2:])
    assert len(helpers.generate_uuid(12)) == 12
