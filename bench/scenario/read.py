"""A scenario file becomes its configurations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from bench.errors import BadInput, BadSetting
from bench.files.decoding import read_text
from bench.files.yaml_tree import Node, Place, parse_yaml
from bench.scenario.convert import Converter
from bench.scenario.demo import DemoSettings
from bench.scenario.mask import Mask
from bench.scenario.matrix import MatrixRow, override, put, spell_out
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.scoring import Scoring
from bench.scenario.secrets import Keys, Secrets, is_secret_name
from bench.scenario.target import PARAMS_TYPES, as_http


@dataclass(frozen=True)
class ScenarioFile:
    configurations: list[Configuration]
    concealed: list[Configuration]  # the same without secrets, fit to be stored
    mask: Mask
    trees: list[Node]

    def locate(self, error: BadSetting, configuration: int) -> BadInput:
        keys = error.key.replace("[", ".").replace("]", "").split(".")
        return BadInput(str(error), *self.trees[configuration].nearest(keys).place)


def read_scenario(path: str | Path, overrides: Sequence[str] = ()) -> ScenarioFile:
    if not (path := Path(path)).exists():
        raise BadInput("does not exist. Name a scenario, or write one with `goldbench init`.", path)
    root = parse_yaml(read_text(path), str(path))
    if not isinstance(root.value, dict):
        raise BadInput(
            "a scenario needs `golden:` and `target:` lines. `goldbench init` writes one.", path
        )
    root, rows = override(spell_out(root), overrides)
    folder = path.absolute().parent
    secrets = Secrets()
    live: list[Configuration] = []
    stored: list[Configuration] = []
    trees: list[Node] = []
    revealing = Converter(folder, _reveal)
    concealing = Converter(folder, secrets.conceal)
    schema = inspect.type_info(Scenario)
    for row in rows:
        tree = root
        for key, value in row.items():
            tree = put(tree, key, value)
        scenario, concealed = revealing.convert(tree, schema), concealing.convert(tree, schema)
        name = scenario.name or path.stem
        if scenario.target.kind in PARAMS_TYPES and scenario.target.params:
            scenario = _with_checked_params(scenario, tree, revealing)
        if _judge_needs_target_token(scenario):
            scenario, concealed = _sharing_sign_in(scenario), _sharing_sign_in(concealed)
        settings = _settings(row, secrets)
        label = _name(settings, [c.name for c in live]) or name
        live.append(Configuration(label, settings, replace(scenario, name=name), str(folder)))
        stored.append(Configuration(label, settings, replace(concealed, name=name), str(folder)))
        trees.append(tree)
    return ScenarioFile(live, stored, Mask(secrets), trees)


def read_scoring(overrides: Sequence[str]) -> Scoring:
    """The `scoring` section from KEY=VALUE texts alone, for a job that has no scenario."""
    full = [text if text.startswith("scoring") else f"scoring.{text}" for text in overrides]
    place = Place("--set", None)
    root, _ = override(Node({"scoring": Node({}, place)}, place), full)
    section, kind = root.nearest(["scoring"]), inspect.type_info(Scoring)
    settings: Scoring = Converter(Path.cwd(), _reveal).convert(section, kind, ("scoring",))
    return settings


def read_demo_settings(overrides: Sequence[str]) -> DemoSettings:
    tree, _ = override(Node({}, Place("--set", None)), overrides)
    kind = inspect.type_info(DemoSettings)
    settings: DemoSettings = Converter(Path.cwd(), _reveal).convert(tree, kind)
    return settings


def _reveal(keys: Keys, typed: str, expanded: Any) -> Any:
    return expanded


def _with_checked_params(scenario: Scenario, tree: Node, converter: Converter) -> Scenario:
    params_type = inspect.type_info(PARAMS_TYPES[scenario.target.kind])
    keys = ("target", "params")
    checked = converter.convert(tree.nearest(list(keys)), params_type, keys)
    return replace(scenario, target=replace(scenario.target, params=msgspec.to_builtins(checked)))


def _judge_needs_target_token(scenario: Scenario) -> bool:
    """It asks for `{{token}}`, or it is on the target's host with no credentials of its own."""
    target, judge = scenario.target, scenario.scoring.judge
    if not (target.auth and judge) or judge.auth:
        return False
    asks = re.search(r"\{\{ *token *\}\}", " ".join([judge.url, *judge.headers.values()]))
    same_host = _origin(judge.url) == _origin(target.url or "")
    return bool(asks) or (same_host and not any(map(is_secret_name, judge.headers)))


def _sharing_sign_in(scenario: Scenario) -> Scenario:
    """The judge gets the target's `auth`, with its paths kept on the target's host."""
    auth, judge = scenario.target.auth, scenario.scoring.judge
    assert auth and judge

    def absolute(url: str) -> str:
        return url if "://" in url else f"{_origin(scenario.target.url or '')}/{url.lstrip('/')}"

    if auth.oauth2:
        auth = replace(auth, oauth2=replace(auth.oauth2, token_url=absolute(auth.oauth2.token_url)))
    if auth.login:
        auth = replace(auth, login=replace(auth.login, url=absolute(auth.login.url)))
    return replace(scenario, scoring=replace(scenario.scoring, judge=replace(judge, auth=auth)))


def _origin(url: str) -> str:
    return "/".join(as_http(url).split("/")[:3])


def _settings(row: MatrixRow, secrets: Secrets) -> dict[str, Any]:
    def shown(keys: Keys, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: shown((*keys, key), child) for key, child in value.items()}
        if isinstance(value, list):
            return [shown(keys, child) for child in value]
        return secrets.conceal(keys, str(value), value, wary=False)

    return {key: shown(tuple(key.split(".")), node.plain()) for key, node in row.items()}


def _name(settings: dict[str, Any], taken: list[str]) -> str:
    """Each key is cut to its last word, unless that would confuse two of them."""
    words = [key.removesuffix(".mode").removesuffix(".path").split(".")[-1] for key in settings]
    parts = []
    for word, (key, value) in zip(words, settings.items(), strict=True):
        label = word if words.count(word) == 1 else key
        shown = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        parts.append(f"{label}={shown}")
    name = " ".join(parts)
    return f"{name} #{len(taken) + 1}" if name in taken else name
