"""The manual's scenarios, commands, code and links are run or followed here."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import xlsxwriter

from bench.cli.app import app
from bench.runner.plan import make_plan
from docs.generate import pages

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("golden/*.md")])
SCENARIOS = sorted(ROOT.glob("scenarios/*.yaml"))
PROGRAM = typer.main.get_command(app)


def blocks(language, pages=PAGES):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in pages
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
    ]


@pytest.mark.parametrize(
    "text",
    [b for b in blocks("yaml") if len(re.findall(r"(?m)^(?:golden|target):", *b.values)) == 2],
)
def test_whole_scenarios_pass_every_check(text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)", text):
        monkeypatch.setenv(name, "postgresql://127.0.0.1/db" if name == "DATABASE_URL" else "value")
    monkeypatch.setenv("PATH", str(tmp_path))
    for program in re.findall(r"command: \[(\w+)", text):  # looked for, but not run
        (tmp_path / program).touch(0o755)
    (tmp_path / "golden").symlink_to(ROOT / "golden")
    item = '{"query": "Who?", "expected_answer": "x", "vector": [1, 0]}\n'
    (tmp_path / "golden.jsonl").write_text(item)
    with xlsxwriter.Workbook(tmp_path / "questions.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["Question", "Who?"])
    (tmp_path / "s.yaml").write_text(text, "utf-8")
    assert make_plan(tmp_path / "s.yaml").configurations


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands_and_their_flags_exist(text):
    for line in re.findall(
        r"(?:^|&& |bin/)goldbench (.*?)(?= &&| [|>#] |$)", text.replace("\\\n", " "), re.M
    ):
        command, words = PROGRAM, shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags
        assert all((ROOT / word).exists() for word in words if word.startswith("scenarios/"))


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.name)
def test_sample_scenarios_run(path, goldbench):
    """Each is cut to one small configuration; its SLOs need the whole load to mean anything."""
    small = ["matrix=null", "repeats=1", "load.passes=null", "load.warmup=0"]
    small += ["target.params.pad_to=0"]
    small += ["target.params.first_token_time=0", "target.params.token_time=0"]
    small += (
        ["load.duration=2.5s", "load.rate=20", "cache.update.at=1s"] if "stale" in path.name else []
    )
    small += [] if "stale" in path.name else ["load.duration=null", "load.requests=20"]
    make_plan(path)
    done = goldbench("run", path, *(f"--set={each}" for each in small))
    assert done.returncode in (0, 1), done.stderr
    assert re.search(r"\b0/(20|50)\b", done.stdout)  # errors / requests


def test_the_python_examples_run_in_a_new_project(tmp_path, goldbench):
    assert goldbench("init").returncode == 0
    examples = "\n".join(block.values[0] for block in blocks("python", [ROOT / "docs/python.md"]))
    (tmp_path / "test_examples.py").write_text(examples, "utf-8")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert b"1 passed" in done.stdout, done.stdout.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_generated_pages_are_current():
    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "run: make docs"


def commands(group=PROGRAM):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_each_commands_help_has_an_example(command):
    assert re.search(rf"Example.*goldbench (\w+ )?{command.name}", command.help, re.S)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "bench", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.findall(r"\| +(numpy|aiohttp|jinja2|rich|pydantic)$", imported, re.M)
