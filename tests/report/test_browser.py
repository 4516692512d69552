import shutil

import pytest
from playwright.sync_api import sync_playwright

from bench.features.capacity.render import capacity_topics
from bench.features.compare.render import comparison_files
from bench.runner.write_report import render_files
from tests.report import samples
from tests.report.samples import CHINESE, HOSTILE

pytestmark = pytest.mark.slow

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser(missing):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. The test fails if it logs anything or asks for anything else."""
    pages, noise = [], []

    def open_page(html, **options):
        file = tmp_path / "page.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda sent: sent.url == file.as_uri() or noise.append(sent.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []


def page_of(run):
    return render_files(run, capacity_topics(run.summary))["report.html"]


def report(text):
    return page_of(samples.everything(text))


def compared(text):
    return comparison_files(samples.comparison(text))["compare.html"]


def with_failures():
    """Two configurations, of which the second failed, and 31 ways to be wrong in the first."""
    both = [
        samples.configuration({"load.rate": 5}, causes={"not_retrieved": 23}),
        samples.configuration({"load.rate": 50}, latency=1900, causes={"not_retrieved": 5}),
    ]
    run = samples.results(both, verdict="fail")
    run.details[0].failures = [samples.failure("warranty", n) for n in range(30)]
    refund = samples.failure("Refund", 31, contexts=("退款期限是30天",), query_type="policy")
    run.details[0].failures.append(refund)
    run.details[1].failures = [samples.failure("warranty", 0, count=5)]
    return page_of(run)


@pytest.mark.parametrize("make", [report, compared])
def test_markup_in_any_text_is_shown_as_text(visit, make):
    page = visit(make(HOSTILE))
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None
    assert "<script>window.hacked=1</script>" in page.locator("article dd").first.text_content()


@pytest.mark.parametrize(
    ("make", "label", "sentence"),
    [
        (with_failures, "FAIL", "it came to 1,900 ms, with 50 requests a second (#2)"),
        (
            lambda: page_of(samples.results([samples.configuration()], verdict="invalid")),
            "INVALID",
            "Do not decide anything from these figures.",
        ),
        (lambda: compared("text"), "FAIL", "Accuracy got worse, from 90.0% to 78.0%."),
    ],
    ids=["failed", "invalid", "regressed"],
)
def test_the_first_screen_gives_the_verdict_and_its_reason(visit, make, label, sentence):
    page = visit(make())
    box = page.locator("#opening").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]
    assert page.locator(".verdict strong").inner_text() == label
    assert page.locator(".verdict.good").count() == 0
    assert sentence in page.locator("#opening").inner_text()


@pytest.mark.parametrize("make", [report, compared])
def test_on_a_phone_only_tables_scroll_sideways_and_each_says_so(visit, make):
    page = visit(make(CHINESE * 5 + "x" * 200), viewport={"width": 375, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.locator(".more:visible").first.wait_for()
    cut = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator(".scroll").evaluate_all(cut) == page.locator(".more:visible").count()


def test_a_search_marks_where_it_matched_even_in_a_folded_passage(visit):
    page = visit(with_failures())
    page.locator("#failures input").fill("退款 ３０天")
    assert page.locator("#failures article:visible h4").all_inner_texts() == ["Refund 31?"]
    assert page.locator("mark:visible").all_inner_texts() == ["退款", "30天"]


def test_a_count_links_to_as_many_replies(visit):
    page = visit(with_failures())
    page.locator("#failures td a", has_text="5").click()
    assert page.locator("#failures article:visible").count() == 1
    assert page.locator("#failures output").inner_text().endswith(": 5.")


def test_a_table_sorts_by_number_and_not_by_text(visit):
    page = visit(with_failures())
    heading = page.locator("#results th", has_text="P95").locator("button")
    for first in ("#1", "#2"):  # 120 ms and 1,900 ms
        heading.click()
        assert page.locator("#results td").first.inner_text().startswith(first)


def test_a_chart_gives_its_values_by_keyboard_and_by_pointer(visit):
    page = visit(with_failures())
    plot, tip = page.locator(".plot").first, page.locator("#tip")
    plot.press("End")
    assert "1,900 ms" in tip.inner_text()
    plot.hover(position={"x": 5, "y": 5})
    assert "120 ms" in tip.inner_text()


def test_after_back_the_picker_names_the_configuration_that_is_shown(visit):
    page = visit(with_failures())
    assert page.locator(".configuration:visible").get_attribute("id") == "c2"
    page.locator("#pick").select_option("c1")
    assert page.locator(".configuration:visible").get_attribute("id") == "c1"
    page.goto("about:blank")
    page.go_back()
    shown = page.locator(".configuration:visible").get_attribute("id")
    assert page.locator("#pick").input_value() == shown


def test_paper_has_every_match_and_its_filter_in_type_that_can_be_read(visit):
    page = visit(with_failures(), color_scheme="dark", viewport={"width": 688, "height": 1000})
    page.locator("#failures select[name=type]").select_option("single_hop")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#failures article:visible").count() == 30
    assert page.locator("#failures .filter").inner_text() == "Filtered by: single_hop."
    sizes = "parts => parts.map(part => parseFloat(getComputedStyle(part).fontSize))"
    assert min(page.locator("main *").evaluate_all(sizes)) * 0.75 >= 7.99  # in points
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") == 688  # A4, less its margins
