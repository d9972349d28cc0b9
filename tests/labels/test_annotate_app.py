"""The app as a real process, with scripted annotators in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from scripted import MODEL, NO_CHECKS, Team, small_run, truth, wrong
from tls_proxy import tls_proxy

from onesense.apps.annotate.pages import Pages
from onesense.labels import commands
from support.browser import served_app
from support.fabricated import fabricate, homonym
from support.servers import free_port

PATIENCE_MS = 60_000
KEYS = {"a": "1", "b": "2", "none": "0"}
MARKUP = "<img src=x onerror=alert(1)> ${alert(1)} {{value}}"


@pytest.fixture(autouse=True)
def closed_pages(browser):
    """A page left open would go on polling, and could reload against the next test's server."""
    yield
    for context in browser.contexts:
        context.close()


@pytest.fixture(autouse=True, scope="module")
def patience():
    expect.set_options(timeout=PATIENCE_MS)


class Person:
    def __init__(self, browser, url, name, password, *, keyboard=False):
        context = browser.new_context(ignore_https_errors=True)
        self.page, self.keyboard = context.new_page(), keyboard
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.goto(url)
        self.sign_in(name, password)

    def sign_in(self, name, password):
        self.page.locator("input[type=text]").fill(name)
        self.page.locator("input[type=password]").fill(password)
        self.page.get_by_role("button", name="Login").click()
        self.form = self.page.locator("#screen form")
        self.form.wait_for()

    @property
    def kind(self):
        return self.form.get_attribute("data-kind")

    def send(self, button):
        state = self.kind, self.form.get_attribute("data-token")
        if self.keyboard and button in ("Submit", "Continue"):
            self.page.keyboard.press("Enter")
        else:
            self.page.get_by_role("button", name=button).dblclick()
        self.page.locator('form[data-kind="{}"][data-token="{}"]'.format(*state)).wait_for(
            state="detached"
        )

    def answer(self, choose=truth):
        word = re.search(r"w\d+", self.form.locator("legend").inner_text())[0]
        for option in choose(word):
            if self.keyboard:
                self.page.keyboard.press(KEYS[option])
            else:
                self.form.locator(f"input[value={option}]").click()
        self.send("Submit")

    def work(self, kind, choose=truth):
        """Answers while the tasks are of this kind, and returns how many there were."""
        count = 0
        while self.kind == kind:
            self.answer(choose)
            count += 1
            if self.kind == "feedback":
                expect(self.form).to_contain_text("Right." if choose is truth else "Not quite")
                self.send("Continue")
        return count

    def qualify(self):
        self.send("I am 18 or older")
        assert (self.work("training"), self.work("exam"), self.kind) == (2, 2, "labelling")


def test_from_invitation_to_report(browser, cli, tmp_path):
    run = small_run(tmp_path, words=8, seeds=1)
    passwords = commands.invite(run, ["organiser", "keys", "hasty"])
    rules = ["--training-tasks", 2, "--exam-tasks", 2, "--exam-pass", 2, "--min-overlap", 2]
    with served_app("annotate", run, *rules, "--min-seconds", 0) as url:
        organiser = Person(browser, url, "organiser", passwords["organiser"], keyboard=True)
        for _ in range(5):
            organiser.answer()
        organiser.page.get_by_label("New annotator's name").fill("mouse")
        organiser.page.get_by_role("button", name="Invite").click()
        mouse = Person(browser, url, "mouse", organiser.page.locator("code").inner_text())
        mouse.qualify()
        assert MODEL not in mouse.page.content()
        expect(mouse.page.get_by_role("button", name="Invite")).to_have_count(0)
        token = mouse.form.get_attribute("data-token")
        mouse.page.reload()
        expect(mouse.form).to_have_attribute("data-token", token)
        mouse.work("labelling")
        assert mouse.kind == "finished"

        api = mouse.page.request
        for file in (run / "labels.sqlite", run / "images/any.png"):
            assert api.get(f"{url}/gradio_api/file={file}").status == 403
        refused = api.post(f"{url}/gradio_api/run/invite", data={"data": ["friend"]})
        assert "Only the organiser" in refused.text()
        assert api.post(f"{url}/gradio_api/run/refresh", data={"data": []}).json()["data"] == [""]
        outsider = browser.new_context().request
        assert outsider.post(f"{url}/gradio_api/run/load", data={"data": []}).status == 401

        # A limit this long makes any answer hasty, however slow the machine is.
        cli("labels", "protocol", run, "--min-seconds", 3600)
        hasty = Person(browser, url, "hasty", passwords["hasty"], keyboard=True)
        hasty.qualify()
        hasty.answer()
        expect(hasty.form).to_contain_text("You are blocked: an answer came too fast")
        cli("labels", "protocol", run, "--min-seconds", 0)

        keys = Person(browser, url, "keys", passwords["keys"], keyboard=True)
        keys.send("I am 18 or older")
        assert keys.work("training", wrong) == 2
        expect(keys.form).to_contain_text("You did not pass the training")
        cli("labels", "unblock", run, "keys")
        keys.page.reload()
        assert (keys.work("training"), keys.work("exam")) == (2, 2)
        keys.work("labelling")
        organiser.page.get_by_role("button", name="Refresh progress").click()
        expect(organiser.page.locator("#organiser")).to_contain_text("8 settled")

    status = cli("labels", "status", run, "--json").json
    counts = {p["name"]: p["answers"] for p in status["annotators"]}
    # A gold task is an ordinary one for whoever has not met it as a test.
    assert counts["hasty"] == 0 and {counts["keys"], counts["mouse"]} <= {3, 4}
    _, human = cli("report", run, "--json").json["results"]
    assert (human["judge"], human["unscored"]) == ("human", 0)
    assert (human["hdr"]["value"], human["pffr"]["value"]) == (25, 25)


def test_text_stays_text_and_none_excludes_the_rest(browser, tmp_path):
    fabricate(tmp_path, [replace(homonym("w0"), text=MARKUP)], lambda slot: "a")
    team = Team(tmp_path, "u", **NO_CHECKS)
    with served_app("annotate", tmp_path) as url:
        person = Person(browser, url, "u", team.passwords["u"])
        expect(person.form.locator("legend")).to_contain_text(MARKUP)
        person.page.keyboard.press("Enter")
        expect(person.form).to_contain_text("Choose an answer first")
        for keys, ticked in (("12", ["a", "b"]), ("0", ["none"]), ("2", ["b"])):
            person.page.keyboard.type(keys)
            assert [
                box.get_attribute("value") for box in person.form.locator(":checked").all()
            ] == ticked


@pytest.mark.parametrize("sent", [None, {"action": "undo"}, {"action": "answer", "ticked": [1]}])
def test_a_page_cannot_choose_its_role_or_break_the_server(tmp_path, sent):
    team = Team(small_run(tmp_path), "u", golds=1, **NO_CHECKS)
    assert 'data-kind="labelling"' in Pages(team.dispatcher).act("u", sent)
    assert commands.status(tmp_path)["gold"] == 1


def test_an_unreadable_image_is_passed_over(tmp_path):
    team = Team(small_run(tmp_path, words=1, seeds=2), "u", **NO_CHECKS)
    (tmp_path / "images/any.png").write_bytes(b"")
    assert 'data-kind="finished"' in Pages(team.dispatcher).act("u", {})
    assert commands.status(tmp_path)["tasks"]["unreadable"] == 2


def test_an_open_page_outlives_an_outage_a_restart_and_a_new_password(browser, cli, tmp_path):
    team, port = Team(small_run(tmp_path), "Ann", **NO_CHECKS, min_seconds=0), free_port()
    with served_app("annotate", tmp_path, port=port) as url:
        person = Person(browser, url, "ann", team.passwords["Ann"])
        person.page.context.set_offline(True)
        person.page.keyboard.type("1\n")
        expect(person.page.locator("#lost")).to_be_visible()
        with person.page.expect_event("load"):
            person.page.context.set_offline(False)
        expect(person.form).to_contain_text("0 of at most 200 today")
        expect(person.page.locator("#unsaved")).to_be_visible()
        person.answer()
        expect(person.page.locator("#unsaved")).to_be_hidden()
    expect(person.page.locator("#lost")).to_be_visible()
    with served_app("annotate", tmp_path, port=port) as url:
        person.sign_in("ANN", team.passwords["Ann"])
        expect(person.form).to_contain_text("1 of at most 200 today")
        renewed = cli("labels", "invite", tmp_path, "ann", "--reset", "--json").json["ann"]
        assert person.page.request.get(f"{url}/gradio_api/login_check").status == 401
        person.sign_in("Ann", renewed)
        expect(person.form).to_contain_text("1 of at most 200 today")
    assert [person["name"] for person in commands.status(tmp_path)["annotators"]] == ["Ann"]


def test_the_organiser_mends_gold_settles_splits_and_undoes_blocks(browser, cli, tmp_path):
    rules = NO_CHECKS | {"exam_tasks": 1, "exam_pass": 1, "min_seconds": 0}
    team = Team(small_run(tmp_path, words=3, seeds=1), "organiser", "u", "v", golds=1, **rules)
    for name in "uv":
        team.work(name)
    with served_app("annotate", tmp_path) as url:
        organiser = Person(browser, url, "organiser", team.passwords["organiser"])
        panel = organiser.page.locator("#organiser")
        panel.get_by_label("New annotator's name").fill("w")
        panel.get_by_role("button", name="Invite").click()
        password = panel.locator("code").inner_text()
        organiser.page.reload()
        expect(panel.locator("code")).to_have_text(password)

        person = Person(browser, url, "w", password)
        person.work("exam", wrong)
        expect(person.form).to_contain_text("You had 0 of 1 right")
        panel.get_by_role("button", name="Refresh progress").click()
        expect(panel.locator("code")).to_have_count(0)
        panel.get_by_role("button", name="Let them retake it").click()
        row = panel.locator("tr", has=organiser.page.locator("[data-token=w]"))
        row.get_by_role("button", name="Block", exact=True).click()
        row.get_by_role("button", name="Unblock").click()
        expect(row).not_to_contain_text("blocked")
        person.send("Look again")

        # Going back to the last gold answer must not close the study on the annotator.
        organiser.send("Undo the last")
        expect(organiser.form.locator(":checked")).to_have_value("a")
        person.work("exam")
        expect(person.form).to_contain_text("You passed the exam, with 1 of 1 right")
        assert (person.work("labelling"), person.kind) == (2, "finished")

        person.send("Undo the last")
        word = re.search(r"w\d", person.form.locator("legend").inner_text())[0]
        expect(person.form.locator(":checked")).to_have_count(len(truth(word)))
        person.answer(lambda _: ["none"])
        panel.get_by_role("button", name="Refresh progress").click()
        panel.get_by_role("button", name="Settle disagreements").click()
        assert "disagree" in cli("export", tmp_path).out  # Unscored, so that a report bounds it.
        expect(organiser.form).to_contain_text(f"said {'|'.join(truth(word))} (2), none (1)")
        organiser.keyboard = True
        organiser.answer()
        organiser.keyboard = False
        expect(panel).to_contain_text("Tasks that the organiser has settled: 1")

        organiser.send("Undo the last")
        organiser.answer(lambda _: ["none"])
        expect(panel).to_contain_text("the gold answer is none, and annotators said a (2), b (1)")
        panel.get_by_role("button", name="Review").click()
        expect(organiser.form.locator(":checked")).to_have_value("none")
    scores = {row["case"]: row["scores"].get("human") for row in cli("export", tmp_path).lines}
    assert scores == {"w0": {"a": 1, "b": 0}, "w1": {"a": 0, "b": 1}, "w2": {"a": 1, "b": 1}}


def test_behind_a_tls_proxy_and_a_lost_save_says_so(browser, tmp_path):
    team = Team(small_run(tmp_path / "run"), "u", **NO_CHECKS, min_seconds=0)
    port = free_port()
    with served_app("annotate", team.folder, port=port), tls_proxy(port, tmp_path) as url:
        person = Person(browser, url, "u", team.passwords["u"], keyboard=True)
        page, asked = person.page, []
        page.on("request", lambda request: asked.append(request.url))
        page.reload()
        person.answer()
        assert all(address.startswith((url, "data:", "blob:")) for address in asked)
        assert any(cookie["secure"] for cookie in page.context.cookies())

        # One request is lost, while the server goes on answering.
        page.route("**/gradio_api/run/**", lambda route: route.fulfill(status=502), times=1)
        page.keyboard.type("2\n")
        expect(page.locator("#unsaved")).to_be_visible()
        expect(person.form.locator(":checked")).to_have_value("b")
        person.send("Submit")
        expect(page.locator("#unsaved")).to_be_hidden()

        other_tab = page.context.new_page()
        other_tab.goto(url)
        expect(other_tab.locator("#screen form")).to_contain_text("2 of at most")
        person.answer(lambda _: ["a"])
        other_tab.keyboard.type("2\n")
        expect(other_tab.locator("#screen form")).to_contain_text("That answer was not saved")

        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_role("button", name="Login")).to_be_visible()
        assert page.url.startswith(url)
    assert commands.status(team.folder)["annotators"][0]["answers"] == 3


def test_rulings_are_listed_undone_and_skipped_and_keys_go_to_the_task(browser, tmp_path):
    team = Team(small_run(tmp_path, words=3, seeds=1), "organiser", *"uvw", **NO_CHECKS)
    for name, choose in zip("uvw", (truth, truth, wrong), strict=True):
        team.work(name, choose)
    first, second, third = (split["task"] for split in commands.status(tmp_path)["split"])
    commands.block(tmp_path, "u")
    with served_app("annotate", tmp_path) as url:
        organiser = Person(browser, url, "organiser", team.passwords["organiser"], keyboard=True)
        panel, keyboard = organiser.page.locator("#organiser"), organiser.page.keyboard
        rulings = panel.locator("#rulings li")
        panel.get_by_role("button", name="Settle disagreements").click()
        expect(organiser.form).to_have_attribute("data-kind", "settle")
        organiser.send("Skip")
        expect(organiser.form).to_have_attribute("data-token", second)

        keyboard.press("1")
        panel.get_by_role("button", name="Unblock").click()
        expect(panel).not_to_contain_text("blocked by")
        organiser.send("Submit")
        expect(organiser.form).to_have_attribute("data-token", third)
        name_box = panel.get_by_label("New annotator's name")
        name_box.fill("kim")
        name_box.press("Enter")
        expect(name_box).to_have_value("")
        organiser.answer(lambda _: ["b"])
        expect(rulings).to_have_text([re.compile(": b Undo"), re.compile(": a Undo")])
        expect(organiser.form).to_have_attribute("data-token", first)

        organiser.send("Undo the last")
        expect(organiser.form).to_have_attribute("data-token", third)
        expect(rulings).to_have_count(1)
        rulings.get_by_role("button", name="Undo").click()
        expect(organiser.form).to_have_attribute("data-token", second)
        organiser.answer(lambda _: ["none"])
    status = commands.status(tmp_path)
    assert (status["rulings"], status["gold"]) == ([{"task": second, "label": "none"}], 0)
    people = [(person["name"], person["blocked"]) for person in status["annotators"]]
    assert people == [(name, False) for name in ("kim", "u", "v", "w")]
