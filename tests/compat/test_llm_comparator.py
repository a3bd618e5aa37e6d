import asyncio
import json
import threading
from pathlib import Path

import pytest
from support.browser import chromium, open_tab
from support.comparator_app import app_showing
from support.scripted import pairs, shown
from support.wire import WireServer

import bakeoff
from bakeoff.compat.llm_comparator import (
    comparison,
    llm_judge_runner,
    model_helper,
    rationale_bullet_generator,
    rationale_cluster_generator,
)


def answer(prompt):
    if '"titles"' in prompt:
        return "<groups><group>Quality</group></groups>"
    if "<response_a>" not in prompt:
        return "<summary><reason>has higher quality</reason></summary>"
    first, second = (text[-1] for text in shown(prompt))
    verdict = "same" if first == second else "A is much better" if first > second else "B is much better"
    why = "<explanation>It is more accurate & x < 3.</explanation>"
    said = f"<result>{why}<verdict>{verdict}</verdict></result>"
    return "???" if "unjudgeable" in prompt else said


class Generator(model_helper.GenerationModelHelper):
    def __init__(self, respond=answer):
        self.respond, self.threads, self.calls = respond, set(), 0

    def predict(self, prompt, **kwargs):
        self.threads.add(threading.get_ident())
        self.calls += 1
        asyncio.run(asyncio.sleep(0))  # as a helper over an async client does
        return self.respond(prompt)


class Embedder(model_helper.EmbeddingModelHelper):
    def embed_batch(self, texts):
        return [[1.0, 0.0] for _ in texts]


def pipeline(inputs, generator, embedder, **options):
    return comparison.run(
        inputs,
        llm_judge_runner.LLMJudgeRunner(generator),
        rationale_bullet_generator.RationaleBulletGenerator(generator),
        rationale_cluster_generator.RationaleClusterGenerator(generator, embedder),
        **options,
    )


def test_a_users_program_runs_on_its_own_thread_and_its_file_opens_in_their_app():
    generator = Generator()
    with pytest.warns(UserWarning, match="1 failed"):
        result = pipeline(pairs("aaab=x"), generator, Embedder(), model_names=("Old", "New"))
    assert [each["score"] for each in result["examples"]] == [1.5, 1.5, 1.5, -1.5, 0, None]
    ratings = result["examples"][0]["individual_rater_scores"]
    assert [(each["score"], each["is_flipped"]) for each in ratings] == [(1.5, False), (1.5, True)] * 3
    assert (ratings[1]["rating_label"], ratings[1]["rationale"]) == (
        "B is much better",
        "It is more accurate & x < 3.",
    )
    assert result["rationale_clusters"] == [{"title": "Quality"}]
    assert [[x["rationale"] for x in each["rationale_list"]] for each in result["examples"]] == [
        ["has higher quality"]
    ] * 4 + [[]] * 2
    assert generator.threads == {threading.get_ident()}
    assert json.loads(Path(comparison.write(result, "out.json")).read_text()) == result
    with app_showing("out.json") as address, chromium() as browser, open_tab(browser) as tab:
        tab.page.goto(address)
        tab.page.get_by_text("Question 5").wait_for()
        assert "70.0%" in tab.page.locator("comparator-metrics-by-slice tbody tr").first.inner_text()


def test_options_a_custom_template_and_a_rating_map():
    seen = []

    class Batcher(model_helper.GenerationModelHelper):
        def predict_batch(self, prompts, **kwargs):
            seen.extend(prompts)
            return [f"<verdict>{'Left' if 'One' in x.split('|')[1] else 'right'}</verdict>" for x in prompts]

    runner = llm_judge_runner.LLMJudgeRunner(
        generator_model=Batcher(),
        llm_judge_prompt_template="{{ keep }} {prompt}|{response_a}|{response_b}",
        rating_to_score_map={"left": 3, "right": -3},
    )
    with pytest.warns(UserWarning, match="num_repeats=1 is raised to 2"):
        (judged,) = runner.run(pairs("a"), num_repeats=1)
    assert (judged["score"], [each["rating_label"] for each in judged["individual_rater_scores"]]) == (
        3,
        ["left", "right"],
    )
    assert "{ keep } Question 0|One, of quality 1|Two, of quality 0" in seen
    result = pipeline(
        pairs("a"),
        Generator(),
        Embedder(),
        judge_opts={"num_repeats": 2},
        bulletizer_opts={"win_rate_threshold": 2},
    )
    assert (len(result["examples"][0]["individual_rater_scores"]), result["rationale_clusters"]) == (2, [])


def test_a_helper_can_opt_in_to_threads_and_to_resuming():
    meeting = threading.Barrier(2, timeout=60)

    class Opted(Generator):
        bakeoff_concurrency, bakeoff_version = 2, "1"

    helpers = [Opted(lambda prompt: (meeting.wait(), answer(prompt))[1]) for _ in range(2)]
    assert [llm_judge_runner.LLMJudgeRunner(each).run(pairs("b"), 2)[0]["score"] for each in helpers] == [
        -1.5
    ] * 2
    assert [each.calls for each in helpers] == [2, 0]


def test_a_helper_that_always_raises_stops_the_run_with_its_error():
    with pytest.raises(bakeoff.BakeoffError, match="ZeroDivisionError"):
        llm_judge_runner.LLMJudgeRunner(Generator(lambda prompt: 1 / 0)).run(pairs("a" * 20))


def test_the_vertex_helpers_use_current_models_through_google_genai(monkeypatch):
    with WireServer(lambda call: [1.0, 0.0] if call.task == "embed" else answer(call.text)) as server:
        monkeypatch.setenv("GOOGLE_API_KEY", "test-key")
        monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)
        generator, embedder = (
            model_helper.VertexGenerationModelHelper(),
            model_helper.VertexEmbeddingModelHelper(),
        )
        assert pipeline(pairs("ab"), generator, embedder)["rationale_clusters"] == [{"title": "Quality"}]
        assert (generator.predict("Hi", temperature=0.9)[:9], embedder.embed("Hi")) == ("<summary>", [1, 0])
    assert {call.model for call in server.calls} == {"gemini-3.8-flash", "gemini-embedding-001"}
    with pytest.raises(bakeoff.InputError, match=r"retired gemini-pro\. Use gemini-3\.8-flash"):
        model_helper.VertexGenerationModelHelper("gemini-pro")


def test_any_bakeoff_model_is_a_helper():
    with WireServer(lambda call: answer(call.text)) as server:
        generator = model_helper.BakeoffGenerationModelHelper(server.spec("anthropic"))
        result = pipeline(pairs("b"), generator, model_helper.BakeoffEmbeddingModelHelper())
    assert result["examples"][0]["rationale_list"][0]["similarities"][0] >= 0.8
