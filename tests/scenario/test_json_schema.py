from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from msgspec import json
from ruamel.yaml import YAML

from bench.errors import BadInput
from bench.scenario.json_schema import schema_text
from bench.scenario.read import read_scenario

ROOT = Path(__file__).parents[2]
VALIDATOR = Draft7Validator(json.decode(schema_text()))
BASE = {"golden": "set.jsonl", "target": {"kind": "demo"}}


def test_it_is_a_valid_json_schema():
    Draft7Validator.check_schema(VALIDATOR.schema)


def test_every_key_has_a_description():
    sections = {"Scenario": VALIDATOR.schema} | VALIDATOR.schema["definitions"]
    lacking = [
        f"{name}.{key}"
        for name, section in sections.items()
        for key, schema in section.get("properties", {}).items()
        if not schema.get("description")
    ]
    assert lacking == [], "describe each in a `#:` comment beside its field"


@pytest.mark.parametrize("path", sorted(ROOT.glob("scenarios/*.yaml")), ids=lambda path: path.name)
def test_every_sample_scenario_is_valid(path):
    VALIDATOR.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("golden: {path: set.jsonl, sheet: 2024}", True),
        ("cache: warm", True),
        ("cache: {mode: mixed, hit_ratio: 60%}", True),
        ("load: {duration: 1m 30s, warmup: 5, think_time: 500ms}", True),
        ("load: {concurrency: '${USERS:-4}', workers: auto}", True),
        ("load: {concurrency: '8'}", True),
        ("load:", True),
        ("stream: yes", True),
        ("slo: coverage >= 60%", True),
        ("scoring: {k: 3}", True),
        ("target: {kind: demo, params: {ttl: 30s, index: hnsw}}", True),
        ("target: {kind: http, params: {anything: [1]}, ready: /health}", True),
        ("matrix: {load.concurrency: [1, 8], stream: true, cache: [warm, cold]}", True),
        ("matrix: {load: {rate: [1, 2]}, target.vars.ef: [1], target.params.top_k: [1]}", True),
        ("matrix: {include: [{load.rate: 5}, {load.concurrency: 2}]}", True),
        ("{target: {url: x}, matrix: {target.kind: [openai, vllm]}}", True),
        ("tolerances: {latency_ms.p95: 10%, coverage: 0.02}", True),
        ("lod: {}", False),
        ("cache: hot", False),
        ("load: {concurrency: 0}", False),
        ("load: {concurrency: [1, 2]}", False),
        ("load: {duration: soon}", False),
        ("cache: {hit_ratio: 60}", False),
        ("stream: maybe", False),
        ("target: {url: x}", False),
        ("target: {kind: demo, params: {slot: 4}}", False),
        ("matrix: {load.concurency: [1]}", False),
        ("matrix: {load.concurrency: [many]}", False),
        ("matrix: {include: [{lod.rate: 5}]}", False),
        ("capacity: {}", False),
    ],
)
def test_it_agrees_with_the_reader(tmp_path, text, valid):
    scenario = BASE | YAML(typ="safe").load(text)
    (tmp_path / "set.jsonl").touch()
    (path := tmp_path / "s.yaml").write_bytes(json.format(json.encode(scenario)))
    assert VALIDATOR.is_valid(scenario) == valid
    if valid:
        read_scenario(path)
    else:
        with pytest.raises(BadInput):
            read_scenario(path)
