import os
import re
from pathlib import Path

import pytest
from support.needs import unavailable

PROVIDER_VARIABLES = re.compile(
    r"(OPENAI|AZURE|AWS|ANTHROPIC|GOOGLE|GEMINI|GROQ|OPENROUTER|TOGETHER|VLLM|OLLAMA)_"
    r"|BAKEOFF_JUDGE"
)

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False", RAY_USAGE_STATS_ENABLED="0", DO_NOT_TRACK="1"
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and workspace, and none of the developer's keys."""
    for name in list(os.environ):
        if PROVIDER_VARIABLES.match(name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("BAKEOFF_HOME", str(tmp_path / "workspace"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("BAKEOFF_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("BAKEOFF_TEST_DATA does not name the folder of public data sets")
    return Path(folder)
