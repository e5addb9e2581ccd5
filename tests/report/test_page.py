import shutil

import pytest
from awkward_world import HTML, employee_of, fitted
from playwright.sync_api import sync_playwright

from pyg_dapath.report import write_report

SUGGESTIONS = 60


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(fitted(), path, k=SUGGESTIONS, labels={"French": "Français", "speaks": HTML}, title=HTML)
    return path


@pytest.fixture
def page(browser, report):
    page = browser.new_page(offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert requests == [report.as_uri()] and not errors


def visible_facts(page):
    rows = page.locator(".suggestion:visible")
    return rows.evaluate_all(
        "rows => rows.map(r => [...r.querySelectorAll('summary [title]')].map(n => n.title))"
    )


def test_markup_in_names_stays_text(page):
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert page.locator("h1").inner_text() == HTML
    assert HTML in page.locator(".suggestion .relation").all_inner_texts()
    assert [employee_of(HTML), "works_for", HTML] in visible_facts(page)


def test_search_finds_labels_and_ids(page):
    every = visible_facts(page)
    french = [fact for fact in every if fact[2] == "French"]
    assert len(every) == SUGGESTIONS and french
    for words in ("FRANCAIS", "french speaks"):
        page.fill("#search", words)
        assert visible_facts(page) == french
        assert page.inner_text("#count") == f"{len(french)} of {SUGGESTIONS}"
    page.fill("#search", "no such name")
    assert visible_facts(page) == [] and page.is_visible("#none")


def test_the_menu_narrows_every_section(page):
    page.select_option("#relation", page.locator("option", has_text="works_for").get_attribute("value"))
    assert {fact[1] for fact in visible_facts(page)} == {"works_for"}
    assert page.locator("#rules details:visible").count() == 1
    row = page.locator("#quality tbody tr:visible").inner_text()
    assert all(f"{fitted().quality[name]['works_for']:.3f}" in row for name in ("mrr", "baseline_mrr"))


def test_a_suggestion_opens_to_its_paths(page):
    paths = fitted().suggest(k=SUGGESTIONS)["paths"][1]
    row = page.locator(".suggestion").nth(1)
    assert not row.locator(".drawing").is_visible()
    row.locator("summary").click()
    lanes = row.locator(".lane:visible").all()
    assert len(lanes) == len(paths) > 0
    for lane, path in zip(lanes, paths, strict=True):
        assert [node.get_attribute("title") for node in lane.locator(".node").all()] == list(
            path.entities[1:-1]
        )
        hops = lane.locator(".hop").all()
        assert ["inverse" in hop.get_attribute("class") for hop in hops] == [
            step.inverse for step in path.steps
        ]


@pytest.mark.parametrize("width", [400, 1280])
def test_nothing_overflows(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.locator("details").evaluate_all("rows => rows.forEach(row => row.open = true)")
    overflowing = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator("html, .lane, .node, .end").evaluate_all(overflowing) == 0
