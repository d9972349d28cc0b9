"""The report's page, in a browser."""

import csv
import re

import pytest
from playwright.sync_api import expect

import onesense
from onesense.reports.rendering.gallery import PICTURES
from support.fabricated import fabricate, homonym

HOSTILE = '"></option><img src=x onerror=alert(1)>{}'


def shows(slot):
    """Raw pictures of bat and crane duplicate at seeds 0 and 1, and palm's show nothing at 0."""
    if slot.strategy == "raw" and slot.case.id in ("bat", "crane") and slot.seed < 2:
        return {"a": 0.99, "b": 0.6 + 0.2 * slot.seed + 0.1 * (slot.case.id == "crane")}
    return "" if (slot.case.id, slot.seed) == ("palm", 0) else "a"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("run"), map(homonym, ("bat", "crane", "palm", HOSTILE))
    regions = {"a": (0, 0, 0.5, 0.5), "b": (0.25, 0.5, 1, 1)}
    strategies = ["raw", "expanded"]
    fabricate(
        folder, cases, shows, strategies=strategies, seeds=range(3), verdicts={"regions": regions}
    )
    onesense.write_report(folder)
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser, address):
    with browser.new_page(viewport={"width": 375, "height": 700}) as opened:
        opened.goto(address)
        yield opened


def test_the_pictures_open_on_the_duplicates_surest_first(page):
    captions = page.locator("figure:visible").all_inner_texts()
    assert [re.search(r"score (\S+)", text)[1] for text in captions] == [
        "0.90",
        "0.80",
        "0.70",
        "0.60",
    ]
    assert all("shows both: a, b" in text for text in captions)


def test_pictures_are_filtered_by_word_strategy_and_verdict(page):
    shown = page.locator("figure:visible")
    page.select_option("#word", label="palm")
    expect(shown).to_have_count(6)
    page.select_option("#strategy", label="expanded")
    expect(shown).to_have_count(3)
    page.select_option("#verdict", label="no sense")
    expect(shown).to_have_count(1)
    expect(shown).to_contain_text("expanded · seed 0")
    page.select_option("#word", label=HOSTILE)
    expect(shown).to_have_count(0)
    for name in ("word", "strategy", "verdict"):
        page.select_option(f"#{name}", label="any")
    page.get_by_label("Show all").check()
    expect(shown).to_have_count(24)


def test_rewriting_gets_a_sentence_and_intervals_with_width(page):
    section = page.locator("#rewriting")
    expect(section).to_contain_text("The data cannot tell which prompts to use with m.")
    ends = re.findall(r"([-+][\d.]+) to ([-+][\d.]+)", section.inner_text())
    assert len(ends) == 4 and all(float(low) < float(high) for low, high in ends)


def test_a_box_marks_each_sense_that_was_seen(page):
    figure = page.locator("figure").first
    image, box = figure.locator("img").bounding_box(), figure.locator(".region").last.bounding_box()
    assert (box["x"] - image["x"]) / image["width"] == pytest.approx(0.25, abs=0.01)
    assert (box["y"] - image["y"]) / image["height"] == pytest.approx(0.5, abs=0.01)
    assert box["width"] / image["width"] == pytest.approx(0.75, abs=0.01)
    assert page.locator("figure").last.locator(".region").all_text_contents() == ["a"]


def test_nothing_is_past_the_edge_of_a_phone_or_fetched(page):
    page.locator("summary").last.click()
    edges = "[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right)"
    assert max(page.evaluate(edges)) <= 375
    sources = re.findall(r'<\w+ (?:src|href)="([^"]*)', page.content())
    assert {source.split(";")[0] for source in sources} == {"data:image/jpeg"}


def test_a_large_run_shows_its_worst_words_whole_and_says_where_the_rest_are(browser, tmp_path):
    def shows(slot):  # The last words duplicate most, and the first never.
        doubled = slot.strategy == "raw" and slot.seed < int(slot.case.id[1:]) // 50
        return "ab" if doubled else slot.intended or "a"

    words, strategies = [homonym(f"w{n}") for n in range(171)], ["raw", "expanded", "clarified"]
    onesense.write_report(fabricate(tmp_path, words, shows, seeds=range(3), strategies=strategies))
    text = (tmp_path / "report.html").read_text()
    assert PICTURES - 3 < text.count("<figure") <= PICTURES
    assert all(f"w{n} {s} " in text for n in range(100, 171) for s in strategies)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#duplicated td").first).to_have_text("w150")
        page.select_option("#word", label="w0")
        expect(page.locator("figure:visible")).to_have_count(0)
        expect(page.get_by_text(f"onesense demo --browse {tmp_path.name}")).to_be_visible()


@pytest.mark.parametrize("benchmark", ["russian", "tab"])
def test_a_case_has_one_name_and_its_pictures_say_what_was_meant(browser, tab, tmp_path, benchmark):
    (case,) = cases = onesense.load_benchmark(benchmark).cases[:1]
    wrong = next(reading.id for reading in reversed(case.readings) if reading.id != case.meant[0])
    fabricate(tmp_path, cases, lambda slot: [wrong], strategies=["raw", "clarified"])
    answer = " ".join(onesense.write_report(tmp_path)["answer"])
    assert ("another sense than the one meant" in answer) == (benchmark == "russian")
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        name = page.locator("#missed td").first.inner_text()
        assert case.text in name
        page.select_option("#word", label=name)
        meant = case.meant[0] if benchmark == "russian" else case.readings[0].phrase
        expect(page.locator("figure:visible").first).to_contain_text(f"meant: {meant}")


def test_real_images_give_their_labelled_rate_and_duplicates_first(
    cli, data, shared_siglip, tmp_path
):
    with (data / "real_senses/manifest.csv").open(newline="") as file:
        sample = list(csv.DictReader(file))[::6]
    with (tmp_path / "sample.csv").open("w", newline="") as file:
        table = csv.DictWriter(
            file, ["file", "model", "seed", "word", "prompt"], extrasaction="ignore"
        )
        table.writeheader()
        table.writerows(row | {"file": data / "real_senses" / row["file"]} for row in sample)
    run = tmp_path / "run"
    cli("import", tmp_path / "sample.csv", "--out", run)
    cli("judge", run)
    (pooled,) = cli("report", run, "--json", "--out", run).json["pooled"]
    duplicates = {
        (row["model"], row["seed"], row["prompt"]) for row in sample if "|" in row["shows"]
    }
    assert pooled["rated_images"]["hdr"] == len(sample)
    # One image of the sample is 2.5 points.
    assert pooled["hdr"]["value"] == pytest.approx(100 * len(duplicates) / len(sample), abs=3)
    caption = r"<small>(\S+) · raw · seed (\d+).*?</small>\n(.*)"
    pictures = re.findall(caption, (run / "report.html").read_text())
    assert set(pictures[:2]) <= duplicates
