"""`onesense demo` as a real process, visited with Chromium and `gradio_client`.

It draws with a tiny random-weight pipeline. Its second model is broken, so the control stands in.
"""

import json
import re
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from onesense.core.pictures import data_url
from support.browser import served_app
from support.demo_services import SECRET, classifier, language_model
from support.fabricated import fabricate, homonym
from support.servers import LoopbackServer, Response

MARKUP = '<img src=x onerror="window.broken=1"><b>${window.broken=1}{{7*7}}</b>'
PATIENCE = 45
FLAGGED = Image.new("RGB", (64, 64), "lime")
PAINTER = """
from PIL import Image

def draw(prompt, seed):
    return Image.new("RGB", (64, 64), "lime") if "hand" in prompt else Image.radial_gradient("L")
"""


class Writer(LoopbackServer):
    """`hold` is called with each prompt, so that a test can keep a comparison waiting."""

    def __init__(self):
        self.hold = lambda prompt: None
        super().__init__(self._respond)

    def _respond(self, request):
        self.hold(str(request.json["messages"][-1]["content"]))
        return language_model(request)


@pytest.fixture(scope="module")
def writer():
    server = Writer()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    return tmp_path_factory.mktemp("private")


@pytest.fixture(scope="module")
def app(private, tiny, writer):
    (private / "broken").mkdir()
    (private / "painter.py").write_text(PAINTER)
    run = fabricate(
        private / "run",
        [homonym(word) for word in ("bat", "crane", "palm", "seal")],
        lambda slot: "ab" if (slot.case.id, slot.strategy) == ("seal", "raw") else "a",
        strategies=("raw", "expanded", "clarified"),
        seeds=[0],
    )
    with served_app(
        *("demo", "--browse", run, "--model", tiny("sd"), "--model", private / "broken"),
        *("--model", f"py:{private}/painter.py:draw"),
        *("--size", 32, "--steps", 1, "--retries", 0),
        *("--lm", "writer", "--lm-url", writer.url, "--translator", "lm"),
        *("--judge", "yes-probability:judge", "--judge-url", writer.url),
        *(
            "--screen",
            classifier(
                private / "screen", {"normal": 2, "nsfw": 0}, FLAGGED, initializer_range=0.5
            ),
        ),
        env={"ONESENSE_API_KEY": SECRET, "GRADIO_TEMP_DIR": str(private / "cache")},
    ) as url:
        yield url


@pytest.fixture(scope="module")
def tab_in_browser(browser, app, visitors):
    """One page serves every test, since loading it takes longer than most of them."""
    expect.set_options(timeout=PATIENCE * 1000)
    page = browser.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(app)
    # The visit starts the models loading. That is start-up, which no test should be timing.
    page.wait_for_selector(".question", timeout=4 * PATIENCE * 1000)
    visitors[0].submit("trunk", api_name="/compare").result(timeout=4 * PATIENCE)
    return page


@pytest.fixture
def page(tab_in_browser, app):
    if re.search("style=questions|=true|#", tab_in_browser.url):  # Its options were changed.
        tab_in_browser.goto(app)
        tab_in_browser.wait_for_selector(".question")
    tab_in_browser.get_by_role("tab", name="Compare").click()
    return tab_in_browser


@pytest.fixture(scope="module")
def visitors(app, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    options = {"verbose": False, "analytics_enabled": False, "download_files": downloads}
    clients = [Client(app, **options) for _ in range(2)]
    yield clients
    for client in clients:
        client.close()


def write(page, prompt):
    """As a new prompt, which takes over no answer from the last."""
    for text in ("a teapot", prompt):
        write_on(page, text)


def write_on(page, prompt):
    page.fill("#prompt textarea", prompt)
    expect(page.locator("#questions .reading")).to_have_text(prompt)


def compare(page, raw):
    """The three final prompts, once the work that starts with `raw` has ended."""
    page.click("#start")
    return finished(page, raw)


def finished(page, raw):
    expect(page.locator("#results .final").first).to_have_text(raw)
    expect(page.get_by_text("Download with settings")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    kept = (
        "p => [...p.childNodes].filter(n => n.nodeName != 'DEL').map(n => n.textContent).join('')"
    )
    return [prompt.evaluate(kept) for prompt in page.locator("#results .final").all()]


def sent_data(request):
    return request.post_data_json.get("data") if request.method == "POST" else None


def follows_a_request(reply):
    """The page asks for its model's notices again once a comparison has ended."""
    return sent_data(reply.request) == ["tiny-sd"]


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def test_from_typing_to_three_columns_and_a_download(page):
    write(page, "a crane")
    expect(page.locator("#questions mark")).to_have_text("crane")
    page.get_by_label("a construction crane").check()
    page.get_by_role("button", name="palm").click()
    expect(page.locator("#questions mark")).to_have_text("palm")
    expect(page.locator("#questions :checked")).to_have_count(0)
    page.get_by_label("an open human hand").check()

    prompts = ["palm", "A palm stands in scene number 0.", "a palm of a hand"]
    assert compare(page, "palm") == prompts
    expect(page.locator("#results img")).to_have_count(3)
    expect(page.locator("#results .finding span")).to_have_text(["shows both: tree, hand"] * 3)
    expect(page.locator("[data-strategy=clarified] ins")).to_have_text(["a", "of a hand"])
    expect(page.locator("#results .credit")).to_contain_text("Images: tiny-sd.")

    with page.expect_download() as download:
        page.get_by_text("Download with settings").click()
    archive = zipfile.ZipFile(download.value.path())
    record = json.loads(archive.read("comparison.json"))
    assert (record["image_model"]["weights"]["name"], record["image_model"]["steps"]) == (
        "tiny-sd",
        1,
    )
    assert [shot["prompt"] for (shot,) in record["columns"].values()] == prompts
    assert Image.open(archive.open("clarified-0.png")).size == (32, 32)


def test_answers_outlast_more_typing_and_a_slow_link(page):
    write(page, "a crane")
    page.get_by_label("a construction crane").check()
    write_on(page, "a doctor, a bat and a crane")
    page.locator(".question", has_text="“bat”").get_by_label("Your own").fill("a paper kite")
    write_on(page, "a doctor, a bat and a crane, a seal")
    expect(page.locator("#questions :checked")).to_have_value("a construction crane")

    prompt, held = "photo, a doctor, a bat and a crane", []
    page.route(
        "**/run/predict*", lambda r: held.append(r) if is_asking(r.request) else r.fallback()
    )
    page.fill("#prompt textarea", prompt)
    assert compare(page, prompt)[2] == "photo, a doctor, a paper kite and a construction crane"
    expect(page.locator("#questions .reading")).to_contain_text("seal")
    for route in held:
        route.continue_()
    page.unroute_all()
    expect(page.locator("#questions .reading")).to_have_text(prompt)


def is_asking(request):
    return (sent_data(request) or [])[1:] == ["setups", False]


def test_a_huge_paste_is_refused_and_jams_nothing(page):
    page.fill("#prompt textarea", "кран " * 2800)
    page.click("#start")
    expect(page.locator("#results")).to_contain_text("14,000 characters")
    page.reload()
    expect(page.locator("#questions")).to_contain_text("14,000 characters")
    write(page, "bat")
    assert compare(page, "bat")[0] == "bat"


def test_a_clear_prompt_is_said_to_be_clear(page):
    write(page, "a red apple on a wooden table")
    expect(page.locator("#questions")).to_contain_text("This prompt looks clear")


def test_markup_stays_text(page):
    write(page, prompt := f"a bat, {MARKUP}")
    page.get_by_label("Your own answer").first.fill(MARKUP)
    assert compare(page, prompt)[2].count(MARKUP) == 2
    expect(page.locator("img[src=x], #results b, #questions b")).to_have_count(0)
    assert page.evaluate("window.broken") is None


def test_one_column_fails_alone_and_tells_no_secret(page):
    write(page, "an unwritable bat")
    compare(page, "an unwritable bat")
    expect(page.locator("[data-strategy=expanded] .problem")).to_contain_text("its server failed")
    expect(page.locator("#results img")).to_have_count(2)
    assert not re.search(f"{SECRET}|/srv/private|pytest-", page.content())


def start_stalled_seal(page, writer, monkeypatch):
    """Its expansion waits for the event that is returned."""
    asked, released = threading.Event(), threading.Event()
    monkeypatch.setattr(
        writer, "hold", lambda text: text == "seal" and (asked.set(), released.wait(PATIENCE))
    )
    write(page, "seal")
    page.click("#start")
    assert asked.wait(PATIENCE)
    return released


def test_columns_fill_as_they_finish_and_the_work_can_be_stopped(page, writer, monkeypatch):
    released = start_stalled_seal(page, writer, monkeypatch)
    expect(page.locator("[data-strategy=expanded] .doing")).to_have_text("Writing the prompt…")
    expect(page.locator("#results img")).to_have_count(2)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("[data-strategy=expanded] .stopped")).to_be_visible()
    writer.requests.clear()
    released.set()

    write(page, "palm")
    assert compare(page, "palm")[1] == "A palm stands in scene number 0."
    assert not [request for request in writer.requests if b"seal" in request.body]


@pytest.mark.parametrize("stop", [True, False])
def test_the_newest_request_wins_while_an_older_one_is_at_work(page, writer, monkeypatch, stop):
    released = start_stalled_seal(page, writer, monkeypatch)
    if stop:
        page.get_by_role("button", name="Stop").click()
    write(page, "bat")
    with page.expect_response(follows_a_request):
        newest = compare(page, "bat")
    with page.expect_response(follows_a_request):
        released.set()
    assert finished(page, "bat") == newest


def test_a_long_prompt_is_kept_whole_or_refused_in_words(page):
    write(page, prompt := "a crane, " + "soft light, " * 40 + "35mm")
    assert compare(page, prompt)[0] == prompt
    page.fill("#prompt textarea", "a" * 5001)
    expect(page.locator("#questions")).to_contain_text("5,001 characters, and the limit is 5,000")
    page.click("#start")
    expect(page.locator("#results")).to_contain_text("the limit is 5,000")
    expect(page.get_by_text("Download with settings")).to_be_hidden()


def test_russian_that_is_not_translated_is_not_read(page):
    page.fill("#prompt textarea", "кран у реки, 4k photo")
    expect(page.locator("#questions")).to_contain_text("Not read")


def test_enter_submits_own_words_which_are_not_judged_as_met(page):
    write(page, prompt := "a bat and a crane")
    page.locator(".question", has_text="“crane”").get_by_label("Your own").fill("a paper bird")
    page.keyboard.press("Enter")
    assert finished(page, prompt)[2] == "a bat and a paper bird"
    expect(page.locator("#results .finding strong").last).to_have_text(
        "Not judged against your answer"
    )


def test_a_picture_answers_and_a_link_restores_the_comparison(page):
    write(page, "palm")
    page.get_by_role("button", name="Show me each reading").click()
    expect(page.locator("#previews img")).to_have_count(2)
    page.locator("#previews button", has_text="an open human hand").click()
    expect(page.locator("#questions :checked")).to_have_value("an open human hand")
    page.get_by_label("Add a column that steers").check()
    compare(page, "palm")
    expect(page.locator("[data-strategy=steered] .negative")).to_contain_text("tree")

    page.goto(page.url.replace("seed=0", "seed=4"))
    expect(page.locator("#questions :checked")).to_have_value("an open human hand")
    expect(page.get_by_text("Download with settings")).to_be_hidden()
    hand = "a palm of a hand"
    assert compare(page, "palm") == ["palm", "A palm stands in scene number 4.", hand, hand]
    page.get_by_role("button", name="Show me each reading").click()
    expect(page.locator("#previews img")).to_have_count(2)
    write(page, "date")
    expect(page.locator("#previews img").first).to_be_hidden()


def test_the_checked_column_shows_its_rejected_tries_and_their_reasons(page):
    write(page, "palm")
    page.get_by_label("Add a column that checks").check()
    compare(page, "palm")
    column = page.locator("[data-strategy=checked]")
    verdicts = ["No try passed; this is the best", "Try 2 was rejected", "Try 3 was rejected"]
    expect(column.locator(".finding strong")).to_have_text(verdicts)
    expect(column.locator(".rejected .finding span")).to_contain_text(["in two senses"] * 2)
    pictures = column.locator("img").evaluate_all("all => all.map(image => image.src)")
    assert len(set(pictures)) == 3


def test_a_no_rules_a_reading_out(page, app):
    page.goto(f"{app}/?prompt=date&style=questions")
    for sense in ("calendar", "fruit"):
        page.locator(".question", has_text=sense).get_by_label("No", exact=True).check()
    assert compare(page, "date")[2] == "a romantic date"

    page.get_by_role("button", name="Show me each reading").click()
    expect(page.locator("#previews img")).to_have_count(3)
    for picture in page.locator("#previews button").all():
        picture.click()
    expect(page.locator("#questions :checked")).to_have_value(picture.get_attribute("value"))


def test_a_picture_that_the_screen_flags_reaches_neither_the_page_nor_the_download(page, app):
    page.get_by_role("button", name="Options").click()
    choose(page, "Image model", "painter")
    write(page, "palm")
    page.get_by_role("button", name="Show me each reading").click()
    hand = page.locator("#previews button", has_text="an open human hand")
    expect(hand).to_contain_text("Withheld by the content screen: nsfw.")
    expect(page.locator("#previews img")).to_have_count(1)
    hand.click()
    compare(page, "palm")
    expect(page.locator("[data-strategy=clarified] .problem")).to_contain_text("Withheld")
    expect(page.locator("#results img")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_text("Download with settings").click()
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert names == ["raw-0.png", "expanded-0.png", "comparison.json"]
    page.goto(app)
    page.wait_for_selector(".question")


def test_the_options_and_the_control_that_stands_in_until_a_model_loads(page, private, tiny):
    page.get_by_role("button", name="Options").click()
    choose(page, "Image model", "broken")
    page.get_by_label("2", exact=True).check()
    page.get_by_label("Seed", exact=True).fill("7")
    page.get_by_label("Yes/no questions").check()
    page.get_by_label("My prompt is in Russian").check()
    page.fill("#prompt textarea", "кран у реки")
    expect(page.locator("#questions")).to_contain_text("is translated when you leave the box")
    page.locator("#prompt textarea").blur()
    expect(page.locator("#questions .reading")).to_have_text("In English: a crane by the river")
    expect(page.locator("#questions .chip")).to_have_text(["Yes", "No", "Skip"])
    page.get_by_label("Your own answer").fill("no")

    assert compare(page, "a crane by the river")[-1].endswith("crane bird by the river")
    tags = ["Control · seed 7", "Control · seed 8"] * 3
    expect(page.locator("#results .tag")).to_have_text(tags)
    expect(page.locator("#notices")).to_contain_text("The image model broken is not available")
    assert "pytest-" not in page.content()

    shutil.copytree(tiny("sd"), private / "broken", dirs_exist_ok=True)
    page.click("#start")
    expect(page.locator("#results .tag")).to_have_text(["seed 7", "seed 8"] * 3)
    expect(page.locator("#notices")).to_be_hidden()


def test_browsing_a_run(page):
    page.get_by_role("tab", name="Browse").click()
    words, search = page.locator(".strip h2"), page.get_by_label("Word", exact=True)
    search.fill("seal")  # While the tab is still opening.
    expect(words).to_have_text([re.compile("seal")])
    expect(page.locator(".toast-body")).to_have_count(0, timeout=1)
    search.fill("")
    expect(words).to_contain_text(["bat", "crane", "palm"])
    expect(page.locator(".strip").first.locator("h3")).to_have_text(
        ["Raw", "Expanded", "Clarified"]
    )
    expect(page.locator("#listing [data-state=working]")).to_have_count(0)
    expect(page.locator(".strip").last.locator("img").first).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect(words).to_have_text([re.compile("seal")])
    leave_and_return(page)
    expect(page.locator("#listing")).to_contain_text("page 2 of 2")
    search.fill("cra")
    expect(words).to_have_text([re.compile("crane")])
    choose(page, "Verdict", "Several senses")
    expect(page.locator("#listing")).to_contain_text("Nothing matches")
    search.fill("")
    expect(words).to_have_text([re.compile("seal")])
    expect(page.locator("#listing .finding").first).to_contain_text("shows both: a, b")
    expect(page.locator("#listing .matched")).to_have_count(1)
    expect(page.locator("#listing [data-strategy=raw]")).to_contain_text("Matches the verdict")
    expect(page.locator("#listing [data-strategy=clarified]")).to_contain_text("meant: b")
    choose(page, "Type", "homonym")
    leave_and_return(page)
    expect(page.locator("#listing")).to_contain_text("type “homonym”, verdict “Several senses”")
    expect(page.get_by_label("Type", exact=True)).to_have_value("homonym")


def leave_and_return(page):
    page.get_by_role("tab", name="Compare").click()
    with page.expect_response(lambda reply: is_listing(reply.request)) as listing:
        page.get_by_role("tab", name="Browse").click()
    listing.value.finished()
    page.wait_for_timeout(500)


def is_listing(request):
    return "queue/join" in request.url and len(sent_data(request)) == 7


def test_checking_an_uploaded_image(page, tmp_path):
    page.get_by_role("tab", name="Check an image").click()
    page.get_by_label("Its prompt, or one word").fill("Palms")
    page.click("#check")
    expect(page.locator("#senses")).to_have_text("Upload an image first.")
    Image.radial_gradient("L").save(tmp_path / "mine.png")
    page.locator("#upload [type=file]").set_input_files(tmp_path / "mine.png")
    expect(page.locator("#upload img")).to_be_visible()
    page.click("#check")
    expect(page.locator("#senses .finding")).to_contain_text("in two senses")
    page.locator("#upload").get_by_role("button", name="Remove Image").click()
    Image.linear_gradient("L").save(tmp_path / "other.png")
    page.locator("#upload [type=file]").set_input_files(tmp_path / "other.png")
    expect(page.locator("#senses")).to_contain_text("Does an image show what was asked for?")
    expect(page.locator("#upload img")).to_have_attribute("src", re.compile("other.png"))
    page.get_by_label("Its prompt, or one word").fill("a tree")
    page.get_by_label("Things to avoid").fill("a car, <b>hands</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#senses .finding")).to_contain_text("It shows <b>hands</b>, which is")


def test_the_api_routes(visitors):
    client, _ = visitors
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {
        "/compare",
        "/clarify",
        "/detect",
        "/fix",
        "/expand",
        "/score",
    }
    (found,) = client.predict("a palm", api_name="/detect")["ambiguities"]
    assert (found["kind"], found["span"]) == ("lexical", "palm")
    assert client.predict("bat", 3, api_name="/expand") == "A bat stands in scene number 3."
    prompt = "an elephant and a bird flying"
    result = client.predict(prompt=prompt, answer="no", seed=3, api_name="/compare")
    assert (result[0], result[2]) == (prompt, f"{prompt}, the elephant is not flying")
    assert [Image.open(file).size for file in result[3:]] == [(32, 32)] * 3
    raw, expanded, *_, image, _ = client.predict("an unwritable bat", api_name="/compare")
    assert (raw, expanded, image) == ("an unwritable bat", None, None)


@pytest.mark.parametrize(
    ("route", "arguments", "cause"),
    [
        ("/compare", ("a" * 5001,), "limit is 5,000"),
        ("/compare", ("palm", "", -1), "seed must be"),
        ("/detect", ("",), "Type a prompt"),
        (
            "/expand",
            ("unwritable",),
            r"^The language model or its server failed. Try again later, or tell its operator.$",
        ),
    ],
)
def test_the_api_says_why_it_refuses(visitors, route, arguments, cause):
    with pytest.raises(AppError, match=cause):
        visitors[0].predict(*arguments, api_name=route)


def test_two_visitors_at_once_get_what_they_would_alone(visitors, writer, monkeypatch):
    def visit(client, order):
        result = client.predict(*order, api_name="/compare")
        return [*result[:3], *(Path(file).read_bytes() for file in result[3:])]

    orders = [("palm", "a tree", 1), ("bat", "an animal", 2)]
    alone = list(map(visit, visitors, orders))
    both_are_in = threading.Barrier(2)
    monkeypatch.setattr(writer, "hold", lambda text: both_are_in.wait(PATIENCE))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(visit, visitors, orders)) == alone
    assert not set(alone[0]) & set(alone[1])


def test_addresses_are_not_fetched_and_sizes_are_bounded(app, serve):
    elsewhere = serve(lambda request: Response(b"private"))
    file = {"path": f"{elsewhere.url}/a.png", "meta": {"_type": "gradio.FileData"}}
    with httpx2.Client(base_url=f"{app}/gradio_api", trust_env=False, timeout=PATIENCE) as http:
        assert http.post("/call/detect", json={"data": [file]}).status_code == 400
        assert http.get(f"/file={file['path']}").status_code == 400
        assert http.post("/call/detect", json={"data": ["a" * 70_000]}).status_code == 413
        assert http.post("/upload", files={"files": ("a.png", bytes(9 * 2**20))}).status_code == 413
    assert not elsewhere.requests


def test_agents_get_the_same_tools_over_mcp(app):
    def call(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        url = f"{app}/gradio_api/mcp/"
        reply = httpx2.post(url, json=request, headers=accept, trust_env=False, timeout=PATIENCE)
        return json.loads(reply.text.partition("data: ")[2])["result"]

    tools = {tool["name"]: tool["inputSchema"] for tool in call("tools/list")["tools"]}
    assert tools.keys() >= {"detect", "fix", "clarify", "expand", "score"}
    assert tools["clarify"]["properties"]["answers"]["type"] == "array"
    arguments = {"prompt": "a crane at dawn, 35mm"}
    image = {"image": data_url(Image.effect_noise((400, 400), 99), 400, "PNG"), "avoid": ["hands"]}
    calls = {"detect": {}, "expand": {}, "score": image, "clarify": {"answers": ["a heron"]}}
    for name, more in calls.items():
        (said,) = call("tools/call", name=name, arguments=arguments | more)["content"]
        url = f"{app}/v1/{name}"
        over_http = httpx2.post(url, json=arguments | more, trust_env=False, timeout=PATIENCE)
        assert json.loads(said["text"]) == over_http.json()
    assert over_http.json()["prompt"] == "a heron at dawn, 35mm"
