import shutil
from pathlib import Path

import pandas as pd
import pytest
from awkward_world import FORMULA, HTML, LONG, TERMINAL_CODE, employee_of, mistaken
from playwright.sync_api import sync_playwright

from pyg_dapath import DAPathAgent, KnowledgeGraph, load
from pyg_dapath.cli import main
from pyg_dapath.report import write_report

SUGGESTIONS = 60
LABELS = {
    "French": "Français",
    "speaks": HTML,
    "Italian": "Français du sud",
    FORMULA: "Lena",
    LONG: f"Elena {LONG}",
}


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
    write_report(mistaken()[0], path, k=SUGGESTIONS, doubts=15, labels=LABELS, title=HTML)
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
    assert all(url.startswith("file:") and ".html" in url for url in requests) and not errors


def visible_facts(page, kind="suggestion"):
    return page.locator(f".{kind}:visible").evaluate_all(
        "all => all.map(r => [...r.querySelectorAll('summary .fact [title]:not(.flag)')].map(n => n.title))"
    )


def is_below_the_bar(page, selector):
    bar, box = (page.locator(each).first.bounding_box() for each in ("nav", selector))
    return bar["y"] + bar["height"] - 1 <= box["y"] < page.viewport_size["height"]


def test_markup_in_names_stays_text(page):
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert page.locator("h1").inner_text() == HTML
    assert HTML in page.locator(".suggestion .fact .relation").all_inner_texts()
    assert [employee_of(HTML), "works_for", HTML] in visible_facts(page)


def test_decisions_outlast_a_reload_and_reach_the_model(page, tmp_path):
    agent, wrong = mistaken()
    facts = list(
        agent.suggest(k=SUGGESTIONS)[["head", "relation", "tail"]].itertuples(index=False, name=None)
    )
    assert {tail for _, _, tail in facts[:-1]} >= {FORMULA, HTML, TERMINAL_CODE} and page.is_disabled(
        "#download"
    )
    page.keyboard.type("jarkua" + "r" * (SUGGESTIONS - 2))
    page.locator(".row").nth(SUGGESTIONS - 1).get_by_role("button", name="Reject").click()
    doubt = page.locator("#doubtful .row").filter(has=page.locator("summary .fact", has_text="Elena xx"))
    doubt.locator(".chance").click()
    doubt.get_by_role("button", name="Accept").click()
    doubt.get_by_role("button", name="Reject").last.click()
    page.reload()
    assert page.inner_text("#progress") == f"{SUGGESTIONS} of {page.locator('.row').count()} decided"

    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(decisions := tmp_path / download.value.suggested_filename)
    assert f",'{FORMULA}," in decisions.read_text("utf-8")
    agent.save(model := tmp_path / "model.dapath")
    assert main(["review", str(model), str(decisions)]) == 0
    reviewed, replacement = load(model), (wrong[0], "works_for", FORMULA)
    assert set(reviewed.graph.confirmed) == {*facts[:2], replacement}
    assert set(reviewed.graph.rejected) == {*facts[2:-1], wrong} - {replacement}

    write_report(reviewed, again := tmp_path / "again.html", k=SUGGESTIONS, doubts=0)
    page.goto(again.as_uri())
    assert set(map(tuple, visible_facts(page))) & set(facts) == {facts[-1]}


def test_typing_in_the_search_decides_nothing(page):
    page.keyboard.type("j/ara")
    assert page.input_value("#search") == "ara" and page.inner_text("#progress").startswith("0 of")


def test_search_finds_an_entity_and_not_those_like_it(page):
    every = visible_facts(page)
    for words, name in [("FRANCAIS", "French"), ("french speaks", "French"), ("lena", FORMULA)]:
        page.fill("#search", words)
        own = [fact for fact in every if fact[2] == name]
        assert visible_facts(page) == own != []
        assert page.inner_text("#missing .count") == f"{len(own)} of {SUGGESTIONS}"
    assert (
        f"works for ({len(own) + len(visible_facts(page, 'doubt'))})"
        in page.locator("option").all_inner_texts()
    )
    page.fill("#search", "Frenc")
    assert visible_facts(page) and "only contain it" in page.inner_text("#missing .matching")
    page.fill("#search", "no such name")
    assert visible_facts(page) == []
    assert f"These are the {SUGGESTIONS} likeliest, down to " in page.inner_text("#missing .empty")


def test_a_click_on_a_name_lists_its_rows_from_the_start(page):
    every = visible_facts(page)
    page.locator("#missing .fact .entity").last.click()
    assert visible_facts(page) == [fact for fact in every if every[-1][2] in fact]
    assert is_below_the_bar(page, "#missing h2") and page.locator(".suggestion[open]").count() == 0


def test_the_menu_narrows_every_section(page):
    page.locator("#missing .row").nth(30).scroll_into_view_if_needed()
    page.select_option("#relation", page.locator("option", has_text="works for").get_attribute("value"))
    assert {fact[1] for fact in visible_facts(page)} == {"works_for"} and is_below_the_bar(
        page, "#missing h2"
    )
    row = mistaken()[0].quality.loc["works_for"]
    right = f"came first in {row.hits_at_1 * row.checks:.0f} of {row.checks:.0f} checks"
    assert right in page.inner_text(".trust:visible")
    rules = [" ".join(text.split()) for text in page.locator("#rules li:visible .rule").all_text_contents()]
    (rule,) = (
        each for each in rules if each.startswith("If C manages A, and C works for B, then perhaps A works")
    )
    assert "For example, " in rule


def test_a_suggestion_opens_to_its_paths_and_their_chains(page):
    paths = mistaken()[0].suggest(k=SUGGESTIONS)["paths"][1][:3]
    row = page.locator(".suggestion").nth(1)
    assert not row.locator(".lane:visible").all()
    row.locator(".why").click()
    for shown, path in zip(row.locator(".path:visible").all(), paths, strict=True):
        assert [node.get_attribute("title") for node in shown.locator(".node a").all()] == list(path.entities)
        hops = shown.locator(".hop").all()
        assert ["inverse" in hop.get_attribute("class") for hop in hops] == [
            step.inverse for step in path.steps
        ]
        assert shown.locator(".chains li").count() == min(path.chains, 12) * (path.chains > 1)
    assert row.locator(".fact .type").first.inner_text() == "person"
    assert page.locator(".chains summary", has_text=" people. See them").count()


@pytest.mark.parametrize("width", [400, 760, 1280])
def test_nothing_is_cut_off_or_under_the_bar(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.click("nav a[href='#doubtful']")
    assert is_below_the_bar(page, "#doubtful h2")
    page.keyboard.type("jkkkkkkkk")
    assert is_below_the_bar(page, ":focus")
    page.locator("details").evaluate_all("rows => rows.forEach(row => row.open = true)")
    overflowing = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator("html, nav, .card, .lane, .node").evaluate_all(overflowing) == 0


def test_a_link_is_worded_as_one_and_its_value_is_no_entity(page, tmp_path):
    facts = [(f"p{i}", "likes", f"topic{i % 9}") for i in range(60)]
    nodes = pd.DataFrame(
        [(head, f"Reads {tail} daily") for head, _, tail in facts], columns=["id", "description"]
    )
    graph = KnowledgeGraph.from_triples(facts[1:]).with_nodes(nodes).with_nodes()
    write_report(DAPathAgent("fast", max_hops=2).fit(graph), path := tmp_path / "links.html", k=1, doubts=0)
    page.goto(path.as_uri())
    why = page.inner_text(".why")
    assert why.startswith("Because p0\N{RIGHT SINGLE QUOTATION MARK}s description ") and why.endswith(
        ' "topic0".'
    )
    assert page.locator(".hop.derived").count() and page.locator(".node .value").count()
    assert not page.locator(".entity", has_text='"').count()


def test_an_old_model_gets_a_page(page, tmp_path):
    agent = load(Path(__file__).parents[1] / "agents" / "fixtures" / "version1.dapath")
    write_report(agent, path := tmp_path / "old.html", k=3)
    page.goto(path.as_uri())
    assert visible_facts(page) and "nan" not in page.inner_text("main").lower().split()


def test_a_model_that_cannot_audit_and_was_never_checked_says_so(page, tmp_path):
    facts = [(f"p{i}", "badge", f"c{i % 3}") for i in range(30)]
    examples = [(f"p{i}", "job", f"c{c}", c == i % 3) for i in range(20) for c in range(3)]
    agent = DAPathAgent("fast", max_hops=2, holdout=0).fit(
        KnowledgeGraph.from_triples(facts), examples=examples
    )
    write_report(agent, path := tmp_path / "examples.html", k=3)
    page.goto(path.as_uri())
    assert visible_facts(page) and "cannot look for wrong facts" in page.inner_text("#doubtful")
    assert page.locator(".suggestion .flag").count() == len(visible_facts(page))
