import csv
import re
import shutil
import subprocess
import sys

import pytest
from board_runs import MARKUP, make_run, respec, result_file
from playwright.sync_api import expect

import onesense
from onesense.apps.leaderboard import LivePage
from onesense.benchmarks import load_benchmark
from onesense.leaderboard.board import load_board
from onesense.leaderboard.static import export_board
from support import user_code
from support.browser import served_app
from support.paths import ROOT

HOMONYMS = [case.id for case in load_benchmark("homonyms").cases if len(case.readings) > 1]
FIRST_WORDS = HOMONYMS[:20]


@pytest.fixture(autouse=True, scope="module")
def patience():
    expect.set_options(timeout=60_000)


def doubled_unless_expanded(slot):
    """Raw prompts duplicate in the 20 words that come first in the inventory."""
    doubled = slot.strategy == "raw" and slot.case.id in FIRST_WORDS
    return [reading.id for reading in slot.case.readings[: 1 + doubled]]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One model's raw and expanded rows, submitted again after its run got a second seed."""
    folder = tmp_path_factory.mktemp("board")
    work = {"model": MARKUP, "shows": doubled_unless_expanded, "strategies": ["raw", "expanded"]}
    for seeds in ([0], [0, 1]):
        result_file(make_run(folder / "run", seeds=seeds, **work), folder / "results")
    (folder / "results/torn.json").write_text("{")
    return folder / "results"


@pytest.fixture(scope="module", params=["served", "static"])
def site(request, results):
    if request.param == "static":
        yield export_board(load_board(results), results.parent / "site").as_uri()
    else:
        with served_app("leaderboard", "--results", results) as url:
            yield url


class Visit:
    """The board on a phone in dark mode."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.board = page.frame_locator("#board iframe") if url.startswith("http") else page
        self.panel = self.board.get_by_role("tabpanel")
        self.names = self.panel.locator(".model button:visible")
        self.search = self.panel.get_by_label("Search", exact=True)

    def heading(self, name):
        return self.panel.locator(".group:visible").first.get_by_role("button", name=name)

    def csv(self):
        with self.page.expect_download() as download:
            self.panel.get_by_role("button", name="Download CSV").click()
        return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def opened(browser, site):
    with browser.new_page(viewport={"width": 375, "height": 800}, color_scheme="dark") as page:
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(site)
        expect(Visit(page, site).names).to_have_count(15)
        yield page
    assert not errors
    assert [a for a in requested if not a.startswith((site, "data:", "blob:"))] == []


@pytest.fixture
def visit(opened, site):
    opened.evaluate("location.hash = 'table=homonyms'")  # Quicker than loading the app again.
    visit = Visit(opened, site)
    expect(visit.names).to_have_count(15)
    return visit


def test_a_submission_shows_as_text_once_and_up_to_date(visit):
    visit.board.get_by_text("1 submission skipped").click()
    expect(visit.board.locator("#skipped li")).to_contain_text("torn.json Not a valid result file")
    visit.panel.get_by_label("Source").select_option("submitted")
    expect(visit.names).to_have_text([MARKUP, MARKUP])
    visit.panel.get_by_label("Strategy").select_option("raw")
    expect(visit.panel.locator(".conditions:visible")).to_contain_text("seeds 0–1")
    expect(visit.panel.locator(".point title")).to_contain_text(MARKUP)
    visit.names.click()
    expect(visit.panel.locator(".examples figure").first).to_contain_text("shows both")
    visit.panel.get_by_label("Find a word").fill("palm")
    expect(visit.panel.locator(".parts td:visible")).to_have_text(["palm", "100.0", "0.0", "0.0"])
    expect(visit.board.locator("img")).to_have_count(0)
    (row,) = visit.csv()
    assert (row["model"], row["rank"]) == (f"'{MARKUP}", "1")
    assert float(row["hdr"]) == pytest.approx(100 * 20 / len(HOMONYMS), abs=1e-3)


def test_a_heading_sorts_and_the_csv_follows(visit):
    visit.heading("HDR").click()
    expect(visit.names.first).to_have_text("CogView4")
    expect(visit.panel.locator("td.rank").first).to_have_text("=8")
    visit.heading("HDR").click()
    expect(visit.names.first).to_have_text("Playground 2.5")
    rates = [float(row["hdr"]) for row in visit.csv()[:11]]
    assert rates == sorted(rates, reverse=True)
    visit.heading("Model").click()
    expect(visit.names.nth(1)).to_have_text("FLUX.1 dev")
    visit.heading("Rank").click()
    expect(visit.names.first).to_have_text("SD 3.5 Large")


def test_search_finds_whatever_a_row_shows(visit):
    visit.search.fill("SD 3")
    expect(visit.names).to_have_text(["SD 3 Medium"])
    hidden_or_partial = {"stabilityai": 0, "87.6": 1, "87": 0, "sdxl 1024": 1, "(": 0}
    shown = {"qwen3": 1, "sd 3.5": 2, "mean over": 1, "256x256": 2, "FLUX": 2}
    for query, count in (hidden_or_partial | shown).items():
        visit.search.fill(query)
        expect(visit.names).to_have_count(count)
    expect(visit.panel.locator(".point")).to_have_count(2)
    visit.search.fill("no such model")
    expect(visit.panel.get_by_text("No row matches.")).to_be_visible()


def test_ties_are_visible_and_the_plot_labels_its_best_point_legibly(visit):
    expect(visit.panel.locator(".standing").first).to_contain_text("7 models share first place")
    expect(visit.panel.locator(".standing").first).to_contain_text("CogView4 duplicates least")
    expect(visit.panel.locator(".summary").first).to_contain_text(re.compile(r"=1.*84\.\d–9", re.S))
    label = visit.panel.locator(".point.best text")
    expect(label).to_have_text("SD 3.5 Large")
    colours = (
        "e => [getComputedStyle(e).fill, getComputedStyle(e.closest('.card')).backgroundColor]"
    )
    ink, paper = (max(map(int, re.findall(r"\d+", colour))) for colour in label.evaluate(colours))
    assert ink > 200 and paper < 60
    assert label.evaluate("() => document.documentElement.scrollWidth") <= 375


def test_raw_tab_shows_its_reports_figures_under_headings_that_fit_a_phone(
    browser, cli, tab, tmp_path
):
    def shows(slot):
        return [reading.id for reading in slot.case.readings[:: 1 + len(slot.case.text) % 3]]

    run = make_run(tmp_path / "run", benchmark="tab", cases=12, shows=shows)
    cli("submit", run, "--out", tmp_path / "results")
    site = export_board(load_board(tmp_path / "results"), tmp_path / "site").as_uri()
    (result,) = cli("report", run, "--json").json["results"]
    with browser.new_page(viewport={"width": 375, "height": 800}) as page:
        page.goto(f"{site}#table=tab")
        panel = Visit(page, site).panel
        figure = "{value:.1f} {low:.1f}–{high:.1f}".format(**result["faithfulness"])
        expect(panel.locator("td.figure").first).to_have_text(figure)
        fits = "cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)"
        assert panel.locator(".figure").evaluate_all(fits)


def test_each_model_has_a_sentence_on_rewriting(visit, results):
    published, submitted = visit.panel.locator(".rewriting p").all_text_contents()
    assert "Use expanded prompts with PixArt-α." in published and "64.8% to 84.3%" in published
    assert onesense.report(results.parent / "run")["advice"][MARKUP] in submitted


def test_todays_models_fit_a_phone_with_their_credit(visit):
    visit.board.get_by_role("tab", name="Today's models").click()
    expect(visit.panel).to_contain_text("rank only with each other")
    visit.panel.get_by_label("Judge").select_option("Gemini")
    expect(visit.names).to_have_count(22)
    expect(visit.panel.locator(".conditions:visible")).to_contain_text("Cekinmez")
    row = visit.panel.locator(".summary:visible", has_text="FLUX.2-max").locator(".figure")
    expect(row).to_contain_text(["88.3", "11.2 7.1–16.6", "0.5", "0.12 people 0.46"])
    fits = "cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)"
    assert visit.panel.locator(".figure").evaluate_all(fits)
    assert row.first.evaluate("() => document.documentElement.scrollWidth") <= 375


def test_two_functions_as_judges_are_told_apart(browser, cli, tmp_path):
    run, code = make_run(tmp_path / "run", cases=2), tmp_path / "mine.py"
    code.write_text(user_code.JUDGE + user_code.JUDGE.replace("score", "last").replace("0", "1"))
    cli("judge", respec(run, judges={}), "--judge", f"py:{code}:score,py:{code}:last")
    cli("submit", run, "--out", tmp_path / "results")
    with browser.new_page() as page:
        page.goto(
            site := export_board(load_board(tmp_path / "results"), tmp_path / "site").as_uri()
        )
        visit = Visit(page, site)
        expect(
            visit.panel.get_by_label("Judge").locator("option", has_text="mine.py")
        ).to_have_count(2)
        visit.search.fill("mine.py:last")
        expect(visit.names).to_have_count(1)


def test_each_view_has_an_address(visit):
    page, facts = visit.page, visit.panel.locator(".details:visible")
    visit.board.get_by_role("tab", name="TAB faithfulness").click()
    expect(visit.panel).to_contain_text("no published rows")
    visit.board.get_by_role("tab", name="Clarifying questions").click()
    visit.panel.get_by_label("Strategy").select_option("setups")
    visit.names.first.click()
    expect(page).to_have_url(re.compile("#table=questions&strategy=setups&open="))
    page.reload()
    expect(visit.names).to_have_text(["OPT 350M", "GPT-2", "GPT-Neo 2.7B"])
    expect(facts).to_contain_text("Table 8")
    page.go_back()
    expect(facts).to_have_count(0)
    page.go_back()
    expect(visit.names).to_have_count(9)
    page.go_back()
    expect(page).to_have_url(re.compile("#table=tab$"))
    expect(visit.panel).to_contain_text("no published rows")


def test_the_app_follows_its_folder_and_outlives_it(results, tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    page = LivePage(folder)
    assert 'data-source="submitted"' not in page()
    shutil.copytree(results, folder, dirs_exist_ok=True)
    assert 'data-source="submitted"' in page()
    shutil.rmtree(folder)
    assert 'data-source="submitted"' in page()
    assert "cannot be read just now" in page()
    assert str(tmp_path) not in page()


def test_the_space_builds_its_page_without_model_libraries(results, tmp_path):
    shutil.copytree(ROOT / "spaces/leaderboard", tmp_path / "space")
    shutil.copytree(ROOT / "toolkit/onesense", tmp_path / "space/onesense")
    program = (
        "import sys, app; from onesense.apps import leaderboard as board;"
        "board.build_app(sys.argv[1]); board.LivePage(sys.argv[1])();"
        "print(board.__file__); print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, results]
    file, modules = subprocess.check_output(
        command, cwd=tmp_path / "space", text=True, timeout=300
    ).splitlines()
    assert "space/onesense" in file
    heavy = {"torch", "transformers", "diffusers", "datasets", "openai", "textblob", "tenacity"}
    assert not heavy & set(modules.split())
