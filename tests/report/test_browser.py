import shutil

import pytest
from playwright.sync_api import sync_playwright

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


def report(text):
    return render_files(samples.everything(text))["report.html"]


def compared(text):
    return comparison_files(samples.comparison(text))["compare.html"]


@pytest.mark.parametrize("make", [report, compared])
def test_markup_in_any_text_is_shown_as_text(visit, make):
    page = visit(make(HOSTILE))
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None
    assert "<script>window.hacked=1</script>" in page.locator("article dd").first.text_content()


def test_chart_labels_and_tips_are_text_too(visit):
    page = visit(report(HOSTILE))
    legend = page.locator("figure", has_text="against load").locator(".legend")
    assert "<script>" in legend.inner_text()
    page.locator(".bar i[data-tip*='<script>']").first.hover()
    assert page.locator("#tip").inner_text().startswith("<script>")


def test_the_verdict_leads_and_every_picture_follows(visit):
    page = visit(report("model"))
    assert (
        page.locator(".verdict").bounding_box()["y"]
        < page.locator("table").first.bounding_box()["y"]
    )
    assert page.locator(".verdict strong").inner_text() == "FAIL"
    assert set(page.locator("figure:visible h3").all_inner_texts()) >= {
        *("Latency and quality against load", "Latency by percentile", "Speed against accuracy"),
        *("Timeline", "Risk against coverage", "Time by stage"),
    }
    page.locator("th abbr", has_text="faithfulness").first.hover()
    assert "Right answers" in page.locator("#tip").inner_text()


@pytest.mark.parametrize("make", [report, compared])
def test_a_phone_never_scrolls_sideways(visit, make):
    page = visit(make(CHINESE * 5 + "x" * 200), viewport={"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_search_finds_failures_by_any_of_their_text(visit):
    run = samples.results([samples.configuration()])
    run.details[0].failures = [samples.failure("warranty", n) for n in range(30)]
    run.details[0].failures.append(samples.failure("Refund", 30, contexts=("退款期限是30天",)))
    page = visit(render_files(run)["report.html"])
    shown, search = page.locator("#failures article:visible"), page.locator("#failures input")
    assert shown.count() == 8
    page.locator("#failures button").click()
    assert shown.count() == 31
    for words in ("refund", "退款 ３０天"):
        search.fill(words)
        assert shown.locator("h4").all_inner_texts() == ["Refund 30?"]
    page.locator("#failures select").select_option("should have refused")
    assert page.locator("#failures output").inner_text() == "Nothing matches."


def test_the_close_up_opens_on_the_configuration_that_failed(visit):
    page = visit(report("model"))
    assert page.locator(".configuration:visible").get_attribute("id") == "c5"
    page.locator("#pick").select_option("c2")
    assert page.locator(".configuration:visible").get_attribute("id") == "c2"


def test_dark_mode_is_followed_on_screen_and_not_on_paper(visit):
    page = visit(report(CHINESE), color_scheme="dark", viewport={"width": 688, "height": 1000})
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(16, 20, 27)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") == 688  # A4, less its margins
