import asyncio
import csv
import json
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from support.comparator_files import jpeg
from support.wire import WireServer

import bakeoff
from bakeoff.compat import equator
from bakeoff.compat.llm_evaluator import compute_metrics, judge_response
from bakeoff.models.providers.groq import GroqModel
from bakeoff.models.providers.openrouter import OpenRouterModel

CONFIG = """
[ollama_evaluator_url]
URL = {url}/api/chat \t
[ollama_evaluator_vision_url]
URL = {url}/api/generate
[ollama_student_docker_url]
URL = {url}/api/chat  # the students' box
[ollama_vision_student_docker_url]
URL = {url}/api/chat
[BENCHMARK_NAME]
benchmark_name = Bernard
[rounds]
answer_rounds = 2
[evaluator_models]
GROQ_EVALUATOR_MODEL = big
OLLAMA_EVALUATOR_MODEL = small:3b
[student_models]
STUDENT_OPENROUTER_MODELS = org/wise:free
STUDENT_OLLAMA_MODELS = dull, wise
[vision]
VISION_DB = {vision}
[parquet]
PARQUET = False
[keep_vector_db]
KEEP_VECTOR_DB = True
[execution_steps]
EXECUTION_STEPS = ollama_to_ollama_evaluate, \\
#   ollama_to_groq_evaluate, \\
groq_to_openrouter_evaluate, \\
    generate_statistics
"""


def respond(call):
    if "<key>" in call.text:
        return json.dumps({"reasoning": "", "verdict": "right" if "It is four" in call.text else "wrong"})
    return "{'student_answer': 'It is four'}" if "wise" in call.model else "No idea"


@pytest.mark.parametrize("vision", [False, True])
def test_every_step_of_a_configuration_runs_and_writes_the_dated_folder(vision, monkeypatch):
    key = [{"index": 1, "category": "Sums", "question": "2 + 2?", "human_answer": "4"}]
    Path("linguistic_benchmark.json").write_text(json.dumps(key))
    if vision:
        Path("vision_benchmark.json").write_text(
            json.dumps([{**key[0], "image": f"data:image/jpeg;base64,{jpeg()}"}])
        )
    Path(".env").write_text("OPENROUTER_KEY=router-key\nGROQ_API_KEY=groq-key\n")
    with WireServer(respond) as server:
        server.pulled |= {"small:3b", "dull:latest", "wise:latest"}
        server.digests = {name: name for name in server.pulled}
        for kind in (GroqModel, OpenRouterModel):
            monkeypatch.setattr(kind, "service", replace(kind.service, url=f"{server.url}/v1"))
        Path("config.ini").write_text(CONFIG.format(url=server.url, vision=vision))
        assert equator.main(["config.ini"]) == 0
    assert all((jpeg().encode() in call.raw) == vision for call in server.calls)
    folder = Path(f"{date.today()}-Bernard")
    with (folder / "tables_and_charts" / "final_stats.csv").open(encoding="utf-8-sig") as file:
        stats = {
            row["model"]: (float(row["mean_score"]), row["output_count"]) for row in csv.DictReader(file)
        }
    assert stats == {
        "equator-small-3b-stu-dull": (0, "2"),
        "equator-small-3b-stu-wise": (100, "2"),
        "equator-big-stu-org-wise-free": (100, "2"),
    }
    assert (
        json.loads((folder / "auto_eval_outputs/round_2/equator-small-3b-stu-wise.json").read_text())["1"][
            "score"
        ]
        == 100
    )


def test_an_unknown_step_is_named(capsys):
    Path("config.ini").write_text("[execution_steps]\nEXECUTION_STEPS = bake")
    assert (equator.main([]), "no step 'bake'" in capsys.readouterr().err) == (2, True)


def test_the_recipes_two_functions(monkeypatch):
    ratings = {"accuracy": 5, "completeness": 4, "clarity": 3, "conciseness": 2, "reasoning": "Fine."}
    with WireServer(json.dumps(ratings)) as server:
        monkeypatch.setenv("BAKEOFF_JUDGE", server.spec())
        assert asyncio.run(judge_response("Q", "A", reference="R")) == ratings
    with pytest.raises(bakeoff.BakeoffError, match="no rating"):
        asyncio.run(judge_response("Q", "A", judge=lambda prompt: "???"))
    assert compute_metrics("The the cat", "the cat sat") == pytest.approx(
        {"rouge_l": 2 / 3, "exact_match": 0, "token_f1": 0.8}
    )
