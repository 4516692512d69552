"""Real runs with `language: zh`: people read Chinese, and programs read what they always did."""

import html
import json
import re
import shutil

import pytest
from aiohttp import web

import bench
from bench.report.markdown import render_markdown
from bench.report.page import render_page
from bench.report.terminal import render
from bench.text.language import use_language
from tests.report import samples

pytestmark = pytest.mark.slow

FOR_PROGRAMS = ("summary.json", "summary.csv", "timeline.csv", "requests.csv", "junit.xml")
CODE = re.compile(r"<(script|style|code)>.*?</\1>|`.*?`|(?:class|data-f\w+)=\".*?\"", re.DOTALL)


def english_in(text):
    """Three words in a row. A command or a key, which stays English, is shorter or is code."""
    text = CODE.sub("|", text)
    tips = re.findall(r'(?:tip|label|text|none|stops|placeholder)="(.*?)"', text)
    shown = html.unescape("|".join([re.sub("<[a-z/!][^>]*>", "|", text), *tips]))
    return set(re.findall(r"\b[A-Za-z]+ [a-z]+ [a-z]+\b", shown))


def english_on(directory, *names):
    return set().union(*(english_in((directory / name).read_text("utf-8")) for name in names))


@pytest.fixture
def run(serve, tmp_path):
    """Of twenty questions, the service gets the first `wrong` wrong, each in its own way."""
    items = [{"query": f"第{n}款保修多久？", "expected_answer": f"{n + 2}年"} for n in range(20)]
    items.append({"query": "第20款谁发明的？", "expected_answer": None})
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, items)))

    async def answer(request):
        body = await request.json()
        n = int(re.search(r"\d+", body["q"])[0])
        text = f"保修{n + 2}年。"
        if n < body["wrong"]:
            if n % 4 == 3:
                return web.Response(status=500, text="服务繁忙")
            text = ("保修99年。", "抱歉，我无法回答。", "请联系客服。")[n % 4]
        return web.json_response({"a": text, "passages": [f"本产品保修{n + 2}年。"]})

    target = {"kind": "http", "url": serve(answer), "body": {"q": "{{query}}"}}
    target |= {"params": {"wrong": 0}, "reply": {"answer": "a", "contexts": "passages"}}
    scenario = {"golden": "golden.jsonl", "target": target, "slo": ["accuracy >= 90%"]}
    (tmp_path / "goldbench.yaml").write_text(json.dumps(scenario | {"language": "zh"}))

    def start(name, **overrides):
        scenario, out = tmp_path / "goldbench.yaml", tmp_path / name
        return bench.run(scenario, out=out, overrides=overrides, progress=False).path

    return start


def test_the_search_for_english_finds_it_on_an_english_page():
    assert "About this report" in english_in(render_page(samples.results(samples.matrix())))


def test_every_section_and_chart_is_in_chinese():
    results = samples.everything(samples.CHINESE)
    with use_language("zh"):
        texts = render_page(results), render_markdown(results.summary), render(results.summary)
    assert english_in("".join(texts)) == set()


def test_the_warnings_and_reasons_of_a_failed_run_are_in_chinese(run):
    directory = run("run", matrix={"target.params.wrong": [0, 8]}, reference=True)
    assert english_on(directory, "report.html", "summary.md") == set()
    assert "说的是“99年”，而不是“2年”" in (directory / "report.html").read_text("utf-8")


def test_an_invalid_run_is_explained_in_chinese(run, serve):
    async def busy(request):
        return web.Response(status=503, text="服务繁忙")

    directory = run("run", **{"target.url": serve(busy)})
    assert english_on(directory, "report.html", "summary.md") == set()


def test_a_comparison_is_in_the_language_of_the_new_run(run, goldbench, tmp_path):
    run("base", language="en")
    run("new", **{"target.params.wrong": 8})
    done = goldbench("compare", "base", "new", "--out", ".")
    assert "有 8 个问题原先每次都答对" in done.stdout
    assert "language" not in done.stdout
    assert english_in(done.stdout) | english_on(tmp_path, "compare.html", "compare.md") == set()


def test_a_stored_run_changes_language_only_for_people(run, goldbench, tmp_path):
    directory = run("run", language="en", **{"target.params.wrong": 8})
    before = shutil.copytree(directory, tmp_path / "before")
    done = goldbench("report", "run", "--set", "language=zh")
    assert done.stdout.startswith("未通过")
    assert english_in(done.stdout) | english_on(directory, "report.html") == set()
    for name in FOR_PROGRAMS:
        assert (directory / name).read_bytes() == (before / name).read_bytes()
