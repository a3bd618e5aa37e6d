"""The same calls through Inspect AI: `inspect_task.py URL PAIRS`."""

import os
import sys

import inspect_ai
from bare_loop import prompts
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

os.environ.update(MOCK_API_KEY="unused", MOCK_BASE_URL=sys.argv[1])
task = inspect_ai.Task(
    dataset=[Sample(prompt, target="tie") for prompt in prompts(sys.argv[2])], scorer=includes()
)
(log,) = inspect_ai.eval(
    task, model="openai-api/mock/judge", max_connections=64, display="none", log_dir="logs"
)
sys.exit(log.status != "success" and str(log.error))
