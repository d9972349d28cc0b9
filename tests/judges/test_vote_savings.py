"""Stopping votes early, and clearing images before any vote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from onesense import load_benchmark
from onesense.judges import votes
from onesense.models.messages import Reply
from support.servers import completion

PALM = next(case for case in load_benchmark("homonyms").cases if case.id == "palm")
REPLIES = {True: "DUPLICATE: TRUE", False: "DUPLICATE: FALSE", None: ""}


class Voter:
    def __init__(self, *ballots):
        self.ballots, self.asked, self.looks = ballots, [], 0

    def discuss(self, pictures, request):
        self.looks += 1

        def reply(conversations, sampling):
            self.asked += [conversation.seed for conversation in conversations]
            return [
                Reply(REPLIES[self.ballots[conversation.picture][conversation.seed]])
                for conversation in conversations
            ]

        return reply


def poll(ballots, **settings):
    voter, settings = Voter(ballots), votes.Settings(samples=len(ballots), **settings)
    (found,) = votes.VoteJudge(voter, settings).assess(PALM, [Image.new("RGB", (8, 8))])
    return voter, found, None if found.error else found.scores["duplicate"] >= settings.threshold


@given(
    st.lists(st.sampled_from([True, True, False, None]), min_size=1, max_size=12),
    st.sampled_from([0.1, 0.3, 0.5, 0.7, 1.0]),
)
def test_stopping_early_never_changes_the_decision(ballots, threshold):
    _, whole, decision = poll(ballots, threshold=threshold)
    voter, early, early_decision = poll(ballots, threshold=threshold, verdict_only=True)
    assert early_decision == decision
    assert (voter.asked, voter.looks) == (list(range(len(voter.asked))), 1)
    assert (whole.cut_short, early.cut_short) == (False, len(voter.asked) < len(ballots))


@given(st.lists(st.lists(st.sampled_from([True, False, None]), min_size=4, max_size=4), max_size=5))
def test_pictures_polled_together_get_what_they_would_alone(ballots):
    judge = votes.VoteJudge(Voter(*ballots), votes.Settings(samples=4, verdict_only=True))
    together = judge.assess(PALM, [Image.new("RGB", (8, 8))] * len(ballots))
    assert together == [poll(own, verdict_only=True)[1] for own in ballots]


def test_a_first_no_is_the_only_vote():
    assert poll([False] + [True] * 9, verdict_only=True)[0].asked == [0]


def test_cut_short_shares_are_marked_and_kept_out_of_figures(cli, serve, tiny, tmp_path):
    server = serve(lambda request: completion(REPLIES[request.json["seed"] != 1]))
    judging = ("--judge", "votes:v", "--judge-url", server.url)
    cli(
        "run",
        "--only",
        "palm,bark",
        "--model",
        tiny("sd"),
        "--steps",
        2,
        *judging,
        "--out",
        tmp_path,
    )
    quick = ("--judge-label", "quick", "--judge-option", "verdict_only=true")
    cli("judge", tmp_path, *judging, *quick)
    assert len(server.requests) == 2 * 10 + 2 * 2
    assert [row["cut_short"] for row in cli("export", tmp_path).lines] == [["quick"]] * 2

    figures = cli("agreement", tmp_path, "quick", "votes:v", "--json").json
    assert (figures["cut_short"], figures["percent_agreement"]) == (2, 100)
    assert figures["js_divergence"] is None
    assert cli("agreement", tmp_path, "votes:v", "votes:v", "--json").json["js_divergence"] == 0
    assert "cut short" in cli("calibrate", tmp_path, "quick", "votes:v", code=2).err
    cli("rescore", tmp_path, "quick", "--threshold", 0.7)
    assert cli("report", tmp_path, "--json").json["results"][-1]["unscored"] == 2


@pytest.mark.parametrize("voted", [True, False])
def test_the_cascade_asks_for_votes_only_where_a_second_sense_shows(
    cli, serve, data, shared_siglip, tmp_path, voted
):
    blank = Image.new("RGB", (64, 64), "orange")
    picture = Image.open(data / "duplicates/figure1/palm/0.png") if voted else blank
    (tmp_path / "in/m/palm").mkdir(parents=True)
    picture.save(tmp_path / "in/m/palm/0.png")
    cli("import", tmp_path / "in", "--out", tmp_path / "run")
    server = serve(lambda request: completion(REPLIES[True]))
    for _ in "ab":
        cli("judge", tmp_path / "run", "--judge", "cascade:v", "--judge-url", server.url)
    (row,) = cli("export", tmp_path / "run").lines
    assert row["scores"] == {"cascade:v": {"duplicate": voted}}
    assert (len(server.requests), bool(row["cut_short"])) == (10 * voted, not voted)
