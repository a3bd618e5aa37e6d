"""A real Ollama on a free loopback port, serving SmolLM2-135M-Instruct.

    with real_ollama() as ollama:
        ollama.spec()            # ollama:smol@http://127.0.0.1:PORT
        ollama.spec("openai")    # openai:smol@http://127.0.0.1:PORT/v1

The model tests the protocol, not the quality of verdicts. The first use imports it into a cache folder.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.needs import unavailable

MODEL = "smol"
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


@dataclass(frozen=True)
class Ollama:
    url: str

    def spec(self, provider="ollama", name=MODEL):
        return f"{provider}:{name}@{self.url}" + ("" if provider == "ollama" else "/v1")


@contextmanager
def real_ollama(context_length=4096):
    binary = shutil.which("ollama")
    if binary is None:
        unavailable("ollama is not on PATH")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bakeoff-tests" / "ollama"
    cache.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        **os.environ,
        "HOME": str(cache),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(cache / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # another test's server may be writing to the same folder
        "OLLAMA_CONTEXT_LENGTH": str(context_length),
    }
    log = cache / "serve.log"
    with log.open("w") as output:
        server = subprocess.Popen([binary, "serve"], env=environment, stdout=output, stderr=output)
    try:
        _wait_for(port, server, log)
        _create_once(binary, environment, cache)
        yield Ollama(f"http://127.0.0.1:{port}")
    finally:
        server.terminate()
        server.wait()


def _wait_for(port, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"Ollama did not start:\n{log.read_text()}")


def _create_once(binary, environment, cache):
    from huggingface_hub import snapshot_download

    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if list(cache.glob(f"models/manifests/*/library/{MODEL}/latest")):
            return
        files = ["*.json", "model.safetensors"]
        snapshot = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files)
        weights = cache / "weights"  # Ollama does not follow the Hub cache's links
        weights.mkdir(exist_ok=True)
        for pattern in files:
            for file in Path(snapshot).glob(pattern):
                shutil.copyfile(file, weights / file.name)
        (cache / "Modelfile").write_text(MODELFILE.format(weights=weights))
        command = [binary, "create", MODEL, "-f", cache / "Modelfile"]
        created = subprocess.run(command, env=environment, capture_output=True, text=True)
        shutil.rmtree(weights)
        assert created.returncode == 0, created.stderr
