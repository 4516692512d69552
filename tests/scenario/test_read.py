import random

import pytest

from bench.errors import BadInput
from bench.runner.plan import describe_load, make_plan
from bench.scenario.condition import parse_condition
from bench.scenario.read import read_scenario


def only(file):
    (configuration,) = file.configurations
    return configuration.scenario


def test_defaults(read, tmp_path):
    scenario = only(read(""))
    assert (scenario.name, scenario.stream, scenario.cache.mode) == ("s", False, "as-is")
    assert scenario.golden.path == str(tmp_path / "golden.jsonl")


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("30", 30), ("30s", 30), ("500ms", 0.5), ("2 min", 120), ("1m30s", 90), ("1H", 3600)],
)
def test_durations(read, typed, seconds):
    assert only(read(f"load:\n  duration: {typed}")).load.duration == seconds


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_scenario_as_people_type_and_save_it(read, encoding):
    clean = "name: 上线前的检查\nstream: true\ncache: {mode: warm}\nslo: [qps > 1]\nload: {rate: 8}"
    typed = (
        "Name: 上线前的检查\r\n\r\nSTREAM: Yes\r\ncache: Warm\r\nslo: qps > 1\r\n"
        "Load:\r\n    Rate: '8'   # a second\r\ngood:\r\n"
    )
    assert only(read(typed, encoding=encoding)) == only(read(clean))


def test_text_that_looks_like_a_number_stays_as_typed(read):
    assert only(read("", "target.model=007")).target.model == "007"
    assert only(read("name: 1.10")).name == "1.10"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("load:\n  concurency: 8", r"s.yaml:4: load: unknown key 'concurency'.*'concurrency'"),
        ("matrx: {}", r"s.yaml:3: .*Did you mean 'matrix'"),
        ("cache: {mode: wram}", r"s.yaml:3: cache.mode: .*Did you mean 'warm'"),
        ("load:\n  concurrency: 0", r"s.yaml:4: .*at least 1"),
        ("load:\n  concurrency: 2.5", r"s.yaml:4: .*whole number"),
        ("load:\n  concurrency: [1, 2]", r"s.yaml:4: .*under `matrix`"),
        ("load:\n  rate: .inf", r"s.yaml:4: .*expected a number"),
        ("load:\n  duration: soon", r"s.yaml:4: .*such as 30s"),
        ("load:\n  workers: atuo", r"Did you mean 'auto'"),
        ("load: 8", r"s.yaml:3: load: expected a section"),
        ("seed: 1\nseed: 2", r"s.yaml:4: 'seed' is given twice"),
        ("load:\n\trate: 1", r"s.yaml:4: not valid YAML"),
        ("stream：true\nseed: 1", r"s.yaml:3: .*fullwidth colon"),
        ("stream:\xa0true\nseed: 1", r"s.yaml:3: .*no-break space"),
        ("x: {q: {{query}}}", r"s.yaml:3: put a template in quotes"),
        ("name: ${NO_SUCH_VARIABLE}", r"s.yaml:3: .*environment variable NO_SUCH_VARIABLE"),
        ("matrix:\n  load.concurency: [1]", r"s.yaml:4: .*'concurrency'"),
        ("matrix:\n  stream:\n    - true\n    - maybe", r"s.yaml:6: stream: "),
        ("matrix:\n  stream: []", r"s.yaml:4: .*no values"),
        ("matrix:\n  require: [all, any]", r"s.yaml:4: .*whole run"),
        ("slo:\n  - qps > 1\n  - faithfullness > 90%", r"s.yaml:5: .*'faithfulness'"),
        ("slo: [latency_ms < 5]", r"Did you mean 'latency_ms.p95'"),
        ("slo: [coverage >= 60]", r"Did you mean 60%"),
        ("slo: [qps >= 60%]", r"not a share"),
        ("slo: [coverage is high]", r"s.yaml:3: .*a comparison"),
        ("slo: [type.eazy.accuracy > 0.5]", r"Did you mean 'easy'"),
        ("slo: [first.generator_cpu < 50%]", r"Remove 'first.'"),
        ("tolerances: {latency_ms.max: 5%}", r"s.yaml:3: .*no interval"),
        ("slo: [miss.latency_ms.p95 < 9]", r"only with `target.cache.hit`"),
        ("slo: [recall@7 > 0.5]", r"scoring.k"),
        ("slo: [degraded_rate < 5%]", r"reference: true"),
        ("cache:\n  mode: cold", r"s.yaml:4: cache.mode: "),
        ("load:\n  concurrency: 2\n  rate: 3", r"s.yaml:[45]: load"),
    ],
)
def test_mistakes_name_their_line_and_remedy(write, text, message):
    with pytest.raises(BadInput, match=message):
        make_plan(write(text))


def test_the_demos_params_are_checked_like_any_key(read):
    with pytest.raises(BadInput, match=r"s.yaml:5: target.params: .*'top_k'"):
        read("golden: golden.jsonl\ntarget:\n  kind: demo\n  params:\n    topk: 3", head="")


@pytest.mark.parametrize(
    "text",
    [
        "x: " + "[" * 50_000 + "]" * 50_000,
        "x: &a [*a]",
        "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 28)),
        "#" * 300_000,
        f"matrix: {{seed: {list(range(200))}, load.concurrency: {list(range(1, 200))}}}",
    ],
    ids=["nesting", "loop", "aliases", "size", "matrix"],
)
def test_limits(read, text):
    with pytest.raises(BadInput, match="limit of"):
        read(text)


MATRIX = """
matrix:
  load.concurrency: [1, 8]
  stream: [false, true]
  include:
    - {load.rate: 5, target: {params: {top_k: 2}}}
"""


def test_a_matrix_is_every_combination_and_each_included_row(read):
    configurations = read(MATRIX).configurations
    assert [c.name for c in configurations] == [
        "concurrency=1 stream=false",
        "concurrency=1 stream=true",
        "concurrency=8 stream=false",
        "concurrency=8 stream=true",
        "rate=5 top_k=2",
    ]
    assert configurations[3].settings == {"load.concurrency": 8, "stream": True}
    assert configurations[4].scenario.target.params == {"top_k": 2}
    assert configurations[4].scenario.target.model == "m"


def test_set_pins_or_replaces_an_axis(read):
    pinned = read(MATRIX, "stream=true").configurations
    assert [c.scenario.stream for c in pinned] == [True] * 3
    replaced = read(MATRIX, "matrix.load.concurrency=[4]").configurations
    assert [c.scenario.load.concurrency for c in replaced] == [4, 4, None]
    assert len(read(MATRIX, "matrix=null").configurations) == 1


def test_set_takes_text_as_the_shell_gives_it_and_null_removes(read):
    overrides = "target.params.prompt=Be brief: yes #1", "load.rate=null", "target.params.t=-0.5"
    scenario = only(read("load: {rate: 3}", *overrides))
    assert scenario.target.params == {"prompt": "Be brief: yes #1", "t": -0.5}
    assert scenario.load.rate is None


def test_environment_values_are_never_read_as_yaml(read, monkeypatch):
    monkeypatch.setenv("N", "4")
    monkeypatch.setenv("ODD", "a: [b]\nseed: 9")
    text = "load:\n  concurrency: ${N}\nname: ${ABSENT:-fallback}"
    scenario = only(read(text, "target.params.k=${N}", "target.params.odd=${ODD}"))
    assert (scenario.load.concurrency, scenario.name, scenario.seed) == (4, "fallback", 1)
    assert scenario.target.params == {"k": 4, "odd": "a: [b]\nseed: 9"}


@pytest.mark.slow
def test_a_damaged_scenario_is_read_or_refused_but_never_crashes(write):
    text, chance = write(MATRIX + "slo: [qps > 1]\nseed: &s 0x1f\n").read_text(), random.Random(1)
    refused = 0
    for _ in range(400):
        at = chance.randrange(len(text))
        damaged = (
            text[:at] + chance.choice("{}[]:,-&*!?|>'\"%\n \t._") + text[at + chance.randrange(3) :]
        )
        try:
            read_scenario(write(damaged, head=""))
        except BadInput:
            refused += 1
    assert 100 < refused < 400


@pytest.mark.parametrize(
    ("text", "limit"),
    [("a ≤ 7%", 0.07), ("a_ms.p95<=1.5s", 1500), ("a_ms.p50 < 80 ms", 80), ("a ＞ 5％", 0.05)],
)
def test_conditions(text, limit):
    assert parse_condition(text).limit == limit


def test_a_time_in_seconds_takes_either_unit():
    texts = "time_to_fresh_s <= 5s", "time_to_fresh_s <= 500ms", "type.a_ms_b.accuracy > 5%"
    assert [parse_condition(text).limit for text in texts] == [5, 0.5, 0.05]


def test_a_label_keeps_its_full_width_marks():
    condition = parse_condition("type.多跳（难）.accuracy ＞ ５０％")
    assert (condition.metric, condition.limit) == ("type.多跳（难）.accuracy", 0.5)


def test_only_a_bare_merge_key_merges(read):
    params = only(read("", "target.params={'<<': {a: 1}, <<: {b: 2}}")).target.params
    assert params == {"<<": {"a": 1}, "b": 2}


def test_a_doubled_dollar_keeps_a_reference_as_text(read, monkeypatch):
    monkeypatch.setenv("N", "4")
    file = read("", "target.params.p=$${ABSENT} $${N} ${N} $$5")
    assert only(file).target.params == {"p": "${ABSENT} ${N} 4 $$5"}
    assert only(read("", "target.params.p=$${N}")).target.params == {"p": "${N}"}


def test_set_reaches_inside_a_section_that_the_matrix_replaces(read):
    file = read("matrix: {load: [{rate: 1}, {rate: 2, requests: 9}]}", "load.requests=3")
    loads = [each.scenario.load for each in file.configurations]
    assert [(load.rate, load.requests) for load in loads] == [(1, 3), (2, 3)]


@pytest.mark.parametrize(
    "setting",
    [
        "target.path=/ask?key=hunter22",
        "target.stream_path=/ask?code=hunter22",
        "target.ready=/health?code=hunter22",
        "target.headers.Cookie=sid=hunter22; trace={{uuid}}",
        "target.proxy=ann:hunter22@127.0.0.1:1",
        "target.params.token=hunter22-{{uuid}}",
        "matrix.Target.Headers.Authorization=[hunter22]",
    ],
)
def test_a_literal_secret_is_never_stored(read, setting):
    file = read("", setting)
    assert "hunter22" not in repr(file.concealed)
    assert file.mask("bad hunter22!") == "bad ***!"


def test_a_host_and_port_are_no_secret_but_the_rest_of_a_url_may_be(read, monkeypatch):
    values = {"WHO": "first-value", "HOST": "localhost", "PORT": "18000", "K": "last-value"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    mask = read("", "target.url=http://${WHO}@${HOST}:${PORT}/v1?k=${K}").mask
    assert mask(" ".join(values.values())) == "*** localhost 18000 ***"


def test_a_long_model_name_is_no_secret(read):
    names = ["Meta-Llama-3-70B-Instruct-AWQ", "claude-sonnet-4-5-20250929"]
    keys = ["123e4567-e89b-12d3-a456-426614174000", "Zk3pQ9xL-w2Rt8Vb_Nm4cYh7Js1D"]
    file = read(f"matrix: {{target.params.m: {names + keys}}}")
    assert [each.settings["target.params.m"] for each in file.concealed] == [*names, "***", "***"]


def test_the_plan_counts_what_is_certain_beside_what_time_bounds(write):
    plan = make_plan(write("load: {requests: 10, warmup: 2s}"))
    assert "10 requests and 2 s of load" in describe_load(plan, plan.order())
    plan = make_plan(write("load: {requests: 10, warmup: 2s}\nbudget: {requests: 9}"))
    with pytest.raises(BadInput, match="needs 10 requests"):
        describe_load(plan, plan.order())


def test_a_quoted_variable_with_a_number_for_its_default_is_a_number(read, monkeypatch):
    monkeypatch.setenv("USER_NUMBER", "7")
    params = 'target.params={max_tokens: "${ABSENT:-64}", user: "${USER_NUMBER}"}'
    assert only(read("", params)).target.params == {"max_tokens": 64, "user": "7"}
