"""Each peer in an environment of its own, made when it is first needed."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.page import ROOT

HOME = ROOT / ".peers"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Installed in this order, so that pip keeps a CPU build of torch where it is offered one.
PINS = {
    "locust": ("locust==2.48.*",),
    "aiperf": ("aiperf==0.13.0",),
    "guidellm": ("torch==2.13.0", "guidellm==0.8.1"),
}
CONDA_PINS = {"k6": "1.2.3", "wrk": "4.2.0"}
_QUIET = {"HF_HOME": str(HOME / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
OFFLINE = _QUIET | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "NO_PROXY": "127.0.0.1"}
_FETCH = (
    "import sys, transformers as t; t.AutoConfig.from_pretrained(sys.argv[1]);"
    "t.AutoTokenizer.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[2])"
)


def program(tool: str, name: str | None = None) -> Path:
    return HOME / tool / "bin" / (name or tool)


def tokenizer_folder(tool: str) -> Path:
    return HOME / tool / "tokenizer"


def prepare(tool: str) -> str:
    """Returns the tool's version. goldbench and the bare client share this environment."""
    if tool in CONDA_PINS:
        pin = f"{tool}={CONDA_PINS[tool]}"
        if not any(HOME.glob(f"{tool}/conda-meta/{tool}-{CONDA_PINS[tool]}-*")):
            print(f"Installing {pin} in {HOME / tool}", file=sys.stderr)
            create = ["micromamba", "create", "--quiet", "--yes", "--prefix", HOME / tool]
            subprocess.run([*create, "-c", "conda-forge", pin], check=True)
        return CONDA_PINS[tool]
    if tool not in PINS:
        return version(tool)
    python, stamp, pins = program(tool, "python"), HOME / tool / "pins", " ".join(PINS[tool])
    if not stamp.exists() or stamp.read_text() != pins:
        print(f"Installing {pins} in {HOME / tool}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", HOME / tool], check=True)
        for pin in PINS[tool]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", pin], check=True)
        if tool != "locust":
            fetch = [python, "-c", _FETCH, TOKENIZER, tokenizer_folder(tool)]
            subprocess.run(fetch, check=True, env=os.environ | _QUIET)
        stamp.write_text(pins)
    ask = f"from importlib.metadata import version; print(version({tool!r}))"
    return subprocess.check_output([python, "-c", ask], text=True).strip()
