"""llm-comparator's pipeline at its defaults, on the simulated judge. Prints its calls to a language model."""

import hashlib
import logging
import random
import sys
from pathlib import Path

from llm_comparator import (
    comparison,
    llm_judge_runner,
    rationale_bullet_generator,
    rationale_cluster_generator,
)

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from simulated_judge import REASONS, SimulatedJudge

logging.disable()
judge, rng = SimulatedJudge(seed=0), random.Random(0)


class Helper:
    calls = 0

    def predict_batch(self, prompts, **_):
        self.calls += len(prompts)
        form = "<result><explanation>It is {}.</explanation><verdict>{} is better</verdict></result>"
        return [form.format(rng.choice(REASONS), judge.slot(prompt)) for prompt in prompts]

    def predict(self, prompt, **_):
        self.calls += 1
        if "<summary>" in prompt:
            return f"<summary>{''.join(f'<reason>{x}</reason>' for x in rng.sample(REASONS, 2))}</summary>"
        if "<phrases>" in prompt:
            return "<phrases><phrase>in other words</phrase></phrases>"
        return f"<groups>{''.join(f'<group>{x}</group>' for x in REASONS[:8])}</groups>"

    def embed_batch(self, texts):
        return [list(hashlib.sha256(text.encode()).digest()) for text in texts]


helper = Helper()
comparison.run(
    judge.rows,
    llm_judge_runner.LLMJudgeRunner(helper),
    rationale_bullet_generator.RationaleBulletGenerator(helper),
    rationale_cluster_generator.RationaleClusterGenerator(helper, helper),
)
print(helper.calls)
