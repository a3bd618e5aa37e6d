import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from support.wire import Fault, WireServer

import bakeoff
from bakeoff.compat.judgebench import file_operations, judge_pairs, judges, metrics, models, prompts

PAIRS = [
    {
        "pair_id": str(n),
        "source": source,
        "question": f"Q{n}",
        "response_A": a,
        "response_B": b,
        "label": "A>B",
        "original_id": n,
    }
    for n, (source, a, b) in enumerate(
        [
            ("mmlu-pro-law", "GOOD", "poor"),
            ("mmlu-pro-law", "poor", "GOOD"),
            ("livecodebench", "GOOD", "poor"),
        ]
    )
]
OWN = """
from bakeoff.compat.judgebench.judges import Judge

class Mine(Judge):
    def __init__(self, model_name):
        self.model_name = model_name

    async def get_judgment(self, question, answer_A, answer_B):
        print("asked")
        return {"decision": "A>B" if answer_A == "GOOD" else "B>A", "judgment": {"mine": self.model_name}}
"""


def prefers_good(call):
    return "[[A>>B]]" if call.text.rindex("GOOD") < call.text.rindex("poor") else "[[B>A]]"


def runner(*flags):
    file_operations.write_to_jsonl("pairs.jsonl", PAIRS)
    command = [sys.executable, "-m", "bakeoff.compat.judgebench", "--pairs", "pairs.jsonl", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_runner_prints_its_lines_and_writes_its_file(monkeypatch):
    with WireServer(prefers_good) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        ran = runner(
            "--judge_name",
            "arena_hard",
            "--judge_model",
            "gpt-6-luna",
            "--concurrency_limit",
            "2",
            "--seed",
            "1",
        )
    assert ran.stdout.splitlines() == ["mmlu-pro: 50.00%.", "livecodebench: 100.00%.", "Overall: 66.67%."]
    first, *_ = file_operations.read_jsonl("outputs/pairs,judge_name=arena_hard,judge_model=gpt-6-luna.jsonl")
    assert ([game["decision"] for game in first["judgments"]], first["original_id"]) == (["A>B", "B>A"], 0)


def test_a_users_judge_runs_by_name_and_its_output_file_resumes():
    Path("mine.py").write_text(OWN)
    first, second = (
        runner("--judge_name", "mine:Mine", "--judge_model", "org/m", "--single_game") for _ in range(2)
    )
    assert [(each.stdout.count("asked"), each.stdout.splitlines()[-1]) for each in (first, second)] == [
        (3, "Overall: 66.67%."),
        (0, "Overall: 66.67%."),
    ]
    (output,) = Path("outputs").iterdir()
    assert file_operations.read_jsonl(output)[0]["judgments"] == [
        {"decision": "A>B", "judgment": {"mine": "org/m"}}
    ]


def test_an_outage_prints_no_accuracy_exits_3_and_is_retried():
    with WireServer(Fault(401)) as server:
        flags = ("--judge_name", "arena_hard", "--judge_model", server.spec())
        down = runner(*flags)
        server.respond = prefers_good
        assert (down.returncode, down.stdout, runner(*flags).stdout.splitlines()[-1]) == (
            3,
            "",
            "Overall: 66.67%.",
        )


def test_the_python_interface():
    class Mine(judges.Judge):
        def __init__(self, model):
            self.api = models.get_chat_api_from_model(model)

        async def get_judgment(self, question, answer_A, answer_B):
            text = prompts.render_template(
                "arena_hard_judge_prompt", prompt=question, answer_a=answer_A, answer_b=answer_B
            )
            system = {"role": "system", "content": prompts.render_template("arena_hard_judge_system")}
            said = await self.api.chat(
                messages=[system, {"role": "user", "content": text}],
                temperature=0.0,
                top_p=1.0,
                max_tokens=99,
            )
            return {"decision": said.strip("[]"), "judgment": {"response": said}}

    with WireServer(prefers_good) as server:
        one = asyncio.run(judges.ArenaHard(server.spec()).get_judgment("Q", "poor", "GOOD"))
        judged = asyncio.run(
            judge_pairs([dict(each) for each in PAIRS], Mine(server.spec()), "m", reverse_order=True)
        )
        with pytest.raises(bakeoff.InputError, match="`logit_bias`"):
            asyncio.run(models.get_chat_api_from_model(server.spec()).complete("Hi", logit_bias={}))
    assert (one["decision"], one["judgment"]["response"]) == ("B>A", "[[B>A]]")
    assert metrics.compute_final_metrics(judged, True, lambda pair: pair["source"].startswith("mmlu")) == 50
    assert bakeoff.load().to_dict()["judges"][0]["accuracy"]["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("vanilla_prompt", ("question", "answer_a", "answer_b")),
        ("autoj_prompt", ("prompt", "response", "response_another")),
        ("prometheus2_prompt", ("instruction", "response_A", "response_B", "rubric")),
        ("skywork_critic_prompt", ("input", "response_a", "response_b")),
        ("pandalm_prompt", ("instruction", "resp1", "resp2")),
        ("judgelm_prompt", ("question", "answer_1", "answer_2")),
    ],
)
def test_each_template_takes_its_own_variables(name, values):
    text = prompts.render_template(name, **{value: f"<<{value}>>" for value in values})
    places = [text.index(f"<<{value}>>") for value in values]
    assert places == sorted(places)


def test_the_metric_gives_the_papers_figure(shared_data):
    judged = file_operations.read_jsonl(shared_data / "judgebench" / "judged-o1-mini.jsonl")
    assert round(metrics.compute_final_metrics(judged, reverse_order=True), 2) == 65.71


def test_judges_are_sent_temperature_0_unless_they_refuse_it():
    def both_ways(name):
        asyncio.run(judge_pairs([dict(PAIRS[0])], "arena_hard", server.spec(name=name)))
        return asyncio.run(judges.ArenaHard(server.spec(name=name)).get_judgment("Q", "poor", "GOOD"))

    refusal = Fault(400, message="Unsupported value: 'temperature'")
    with WireServer(
        lambda call: refusal if (call.model, call.temperature) == ("new", 0) else prefers_good(call)
    ) as server:
        both_ways("old")
        with pytest.warns(UserWarning, match="refuses temperature 0"):
            assert both_ways("new")["decision"] == "B>A"
    assert [call.temperature for call in server.calls] == [0, 0, 0, None, 0, None]


def test_only_the_largest_llama_goes_to_together(monkeypatch):
    monkeypatch.setenv("TOGETHER_API_KEY", "key")
    names = [f"meta-llama/Meta-Llama-3.1-{size}-Instruct" for size in ("8B", "405B")]
    assert list(map(models.bakeoff_name, names)) == [f"vllm:{names[0]}", f"together:{names[1]}-turbo"]
