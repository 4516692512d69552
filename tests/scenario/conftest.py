import pytest

from bench.scenario.read import read_scenario

HEAD = "golden: golden.jsonl\ntarget: {kind: openai, url: 'http://127.0.0.1:1/v1', model: m}\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "golden.jsonl").write_text(
        '{"query": "Who?", "expected_answer": "x", "query_type": "easy"}\n'
    )

    def write(text, head=HEAD, encoding="utf-8"):
        (tmp_path / "s.yaml").write_bytes((head + text).encode(encoding))
        return tmp_path / "s.yaml"

    return write


@pytest.fixture
def read(write):
    return lambda text, *overrides, **how: read_scenario(write(text, **how), overrides)
