import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onesense import Rewriting, Runtime
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.core.tables import read_table
from onesense.core.vocabulary import BUILT_IN
from onesense.detection import Ambiguity, Detection, Findings, examine_many, homonym_senses
from onesense.detection.phrases import parse
from onesense.prompts.editing.noun_phrases import has_word, indefinite_article
from onesense.prompts.editing.settling import settle
from onesense.prompts.editing.steering import rival_terms
from onesense.prompts.fixer import fix
from onesense.prompts.questions.answers import Answer
from onesense.prompts.questions.users import AnsweredUser
from onesense.prompts.resolving import apply_answers, rewriter_for
from onesense.prompts.rewording.words import words
from onesense.prompts.strategies import strategy_named

RULES = Detection(detector="rules", min_confidence=0)


def meaning(marked, word, sense_id, is_guess=True):
    """The fix of the word between asterisks, whatever a detector would make of it."""
    before, span, after = marked.split("*")
    senses = homonym_senses(word)
    about = Ambiguity("lexical", span, len(before), len(before + span), "?", senses)
    phrase = next(sense.phrase for sense in senses if sense.id == sense_id)
    return settle(parse(before + span + after), [Answer(about, phrase, is_guess)])


@pytest.mark.parametrize(
    ("marked", "sense", "fixed"),
    [
        ("a *crane* at dawn, 35mm", "crane.bird", "a crane bird at dawn, 35mm"),
        ("two red *cranes*", "crane.bird", "two red crane birds"),
        ("An old *Crane*", "crane.machine", "An old Construction Crane"),
        ("*Crane* at dawn", "crane.bird", "Crane bird at dawn"),
        ("*Crane* At Dawn", "crane.bird", "Crane Bird At Dawn"),
        ("A *BASS*", "bass.guitar", "A BASS GUITAR"),
        ("a (*bass*:1.2)", "bass.guitar", "a (bass guitar:1.2)"),
        ("a very old *bass*", "bass.guitar", "a very old bass guitar"),
        ("an *organ*", "organ.instrument", "a pipe organ"),
        ("two *bass*", "bass.guitar", "two bass guitars"),
        ("three *mice*", "mouse.computer", "three computer mice"),
        ("a *crane*'s shadow", "crane.bird", "a crane bird's shadow"),
        ("the *cranes*’ shadows", "crane.bird", "the crane birds’ shadows"),
        ("the *bass*' neck", "bass.guitar", "the bass guitar's neck"),
        ("the *jumpers*' feet", "jumper.leaper", "the leaping jumpers' feet"),
        ("*forks* at dusk", "fork.road", "road forks at dusk"),
        ("a *jam* on a shelf", "jam.preserve", "some fruit jam on a shelf"),
        ("a *brace*", "brace.teeth", "a dental brace"),
        ("a wall of *marble*", "marble.stone", "a wall of marble stone"),
        ("people on *Mars*", "mars.planet", "people on Planet Mars"),
        ("a {red|tan} *bass*", "bass.guitar", "a {red|tan} bass guitar"),
        ("level 2 *crane*", "crane.bird", "level 2 crane bird"),
        ("a steel *bat*", "bat.club", "a steel baseball bat"),
        ("a baseball *bat* made of ice", "bat.club", "a baseball bat made of ice"),
        ("an electric *bass*", "bass.guitar", "an electric bass guitar"),
        ("*crane* --ar 1:1", "crane.bird", "a crane bird --ar 1:1"),
        ("a *crane*++ at dawn", "crane.bird", "a (crane bird)++ at dawn"),
        ("a (*crane*)++ at dawn", "crane.bird", "a (crane bird)++ at dawn"),
        ("a dog *barking*, 8k", "bark.dog", "a dog barking, a dog barking with its mouth open, 8k"),
    ],
)
def test_a_sense_fits_the_sentence(marked, sense, fixed):
    assert meaning(marked, *sense.split(".")).prompt == fixed


def test_a_picked_phrase_is_used_as_offered_where_it_has_the_word_and_room():
    picked = [meaning(p, "crane", "bird", False).prompt for p in ("a *crane*", "a tiny *crane*")]
    assert picked == ["a crane bird", "a tiny crane bird"]
    assert meaning("a *bass*", "bass", "guitar", False).prompt == "an electric bass guitar"


@pytest.mark.parametrize(
    ("article", "nouns"),
    [("an", "hour,X mark,LED,8-ball,unmade bed,Egyptian"), ("a", "USB port,unicorn,ewe,Roman")],
)
def test_the_article_follows_the_sound(article, nouns):
    assert {indefinite_article(noun) for noun in nouns.split(",")} == {article}


@pytest.mark.parametrize(
    ("answers", "scene"),
    [
        (["the bird"], "A nurse and a crane bird"),
        (["I mean an origami crane."], "A nurse and an origami crane"),
        (["the paper one"], "A nurse and a paper crane"),
        (["a heron"], "A nurse and a heron"),
        (["a paper kite"], "A nurse and a paper kite"),
        (["a toy"], "A nurse and a toy crane"),
        (["metal"], "A nurse and a metal crane"),
        (["for lifting ships"], "A nurse and a crane for lifting ships"),
        (["made of paper"], "A nurse and a crane made of paper"),
        (["female"], "A female nurse and a crane"),
        (["an old woman", "toy"], "An old female nurse and a toy crane"),
        (
            {"nurse": "she is tall, with dark skin"},
            "A tall female nurse with dark skin and a crane",
        ),
        ({"nurse": "he has a scar"}, "A nurse and a crane, the nurse has a scar"),
        (["wooden"], "A nurse and a wooden crane"),
        (["it is made of paper"], "A nurse and a crane made of paper"),
        (["not the bird"], "A nurse and a crane, not the bird"),
        ({"Crane": "whooping", "nurse": "the nurse is old"}, "An old nurse and a whooping crane"),
        (["the nurse is a male", "the nurse is young"], "A young male nurse and a crane"),
        (["the  nurse has a dark skin color"], "A dark-skinned nurse and a crane"),
        ([" "], "A nurse and a crane"),
    ],
)
def test_answers_in_peoples_own_words(answers, scene):
    rest = ". Oil painting --ar 2:3\nNegative prompt: fog"
    fixed = apply_answers(f"A nurse and a crane{rest}", answers, detection=RULES)
    assert fixed.prompt == scene + rest


def test_an_answer_that_settles_nothing_is_refused():
    for answer in ("Yes.", "2", "the"):
        with pytest.raises(OnesenseError, match="names no reading"):
            apply_answers("a crane", [answer])
    with pytest.raises(OnesenseError, match=r"'crate'.*crane"):
        apply_answers("a crane", {"crate": "bird"})


@pytest.mark.parametrize(
    "layout",
    [
        "{}|",
        "{}|, 8k",
        "({}:1.2)| <lora:x:1>",
        "{}| --no fog",
        "{}|\nNegative prompt: fog",
        "{}|::2",
    ],
)
def test_a_statement_follows_the_scene_and_precedes_the_rest(layout):
    prompt, answer = layout.format("a llama and a goose flying"), "the llama is flying"
    fixed = apply_answers(prompt.replace("|", ""), [answer], detection=RULES)
    assert fixed.prompt == prompt.replace("|", f", {answer}")


def test_no_rival_term_holds_the_homonym_or_a_word_of_the_prompt():
    for word in BUILT_IN.words:
        for sense in homonym_senses(word):
            rivals = [other for other in homonym_senses(word) if other != sense]
            terms = words(" ".join(rival_terms(word, sense, rivals, "a baseball and trees")))
            assert not {word, f"{word}s", "baseball", "tree"} & set(terms), (word, terms)
    fixed = fix("a bat is flying over a baseball stadium", "blurry")
    assert fixed.negative_prompt == "blurry, wooden club"


def test_every_sense_is_written_with_the_word_in_it():
    for word, senses in BUILT_IN.words.items():
        for sense in senses:
            for is_guess in (True, False):
                fixed = meaning(f"a *{word}* at noon", word, sense.id, is_guess)
                assert has_word(fixed.prompt, word), fixed.prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "a yellow crane",
        "a crane at the port",
        "a mouse on a white background, product shot",
        "a woman showing her nails",
        "the presidential seal",
        "spring rolls on a plate",
        "a black Jaguar parked outside a hotel",
        "Python logo",
        "Jaguar at night",
        "a seal, no animals",
        "a bat, no wings",
        "a T-shirt with BAT written on it",
        "a poster titled CRANE",
        "Vanilla pods",
        "a table",
    ],
)
def test_a_scene_that_settles_or_leans_is_left_alone_and_not_steered(prompt):
    fixed = fix(prompt)
    assert (fixed.prompt, fixed.negative_prompt, fixed.changes) == (prompt, None, ())


def test_only_a_scene_that_says_nothing_gets_a_guess_and_one_that_leans_is_reported():
    assert [change.guess for change in fix("a crane at dawn").changes] == [True]
    assert [found.span for found in fix("a yellow crane").unresolved] == ["crane"]
    denied = fix("a bat, not the animal")
    assert (denied.prompt, denied.changes[0].guess) == ("a baseball bat, not the animal", False)
    assert fix("a crane at dawn", "birds").prompt == "a construction crane at dawn"


def test_a_risk_that_the_text_cannot_say_more_about_is_only_noted():
    fixed = fix("a traffic cone outside an ice cream parlour")
    assert (fixed.changes, fixed.negative_prompt) == ((), None)
    assert "models may add" in fixed.notes[0]


def test_json_keeps_its_keys_and_structure_and_stays_json():
    prompt = '{\n  "subject": "a crane",\n  "crane": {"time": "dawn"}\n}'
    assert fix(prompt).prompt == prompt.replace("a crane", "a crane bird")
    for answer in ('called "Bob"', 'with a "6\\7" tag'):
        fixed = json.loads(apply_answers(prompt, {"crane": answer}, detection=RULES).prompt)
        assert fixed["subject"].endswith(answer)
        assert fixed["crane"] == {"time": "dawn"}


# Each of these names a homonym, which a careless fix would take for the scene's.
KEPT = [
    "<lora:crane_v2:0.8>",
    "__bat/big__",
    "{crane|seal}",
    "BREAK",
    '"a  Crane"',
    "35mm",
    "by Greg Rutkowski",
    "(masterpiece:1.3)",
]
ENDINGS = ["", ".", " --ar 16:9 --no bat, a seal", "\r\nNegative prompt: a crane, (bat:1.2)"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(KEPT), max_size=1),
    st.sampled_from(["a ", "A ", "an old ", "two red ", "the  ", "photo of a ", ""]),
    st.sampled_from(["{}", "({}:1.2)", "(({}))", "[{}]", "{}::2"]),
    st.sampled_from(["crane", "Bass", "BAT", "seal", "cranes"]),
    st.sampled_from(["", " at dawn", " and a nurse", "\tnear a café 🙂"]),
    st.lists(st.sampled_from(KEPT), max_size=3),
    st.sampled_from(ENDINGS),
    st.integers(0, 1),
)
def test_a_fix_changes_nothing_but_the_word_and_its_article(
    lead, opener, weighted, word, setting, tags, ending, choice
):
    before = "".join(f"{tag}, " for tag in lead) + opener + weighted.split("{}")[0]
    after = weighted.split("{}")[1] + setting + "".join(f" , {tag}" for tag in tags) + ending
    prompt = before + word + after
    about = Ambiguity("lexical", word, len(before), len(before + word), "?", senses_of(word))
    picked = settle(parse(prompt), [Answer(about, about.readings[choice].phrase)])
    assert picked.prompt != prompt
    either_article = re.sub(r"\b[aA]\\ (?=\W*$)", r"[aA][nN]?\\ ", re.escape(before))
    for fixed in (picked, fix(prompt, detection=RULES) if opener else picked):
        assert re.fullmatch(rf"{either_article}[A-Za-z' -]+{re.escape(after)}", fixed.prompt)
        rebuilt = prompt
        for change in reversed(fixed.changes):
            rebuilt = rebuilt[: change.start] + change.replacement + rebuilt[change.end :]
        assert rebuilt == fixed.prompt


def senses_of(word):
    return homonym_senses(word) or homonym_senses(word[:-1])


def test_the_fix_command(cli):
    printed = cli("fix", "two red cranes --no machine", "--negative-prompt", "fog", "--json").json
    assert printed["prompt"] == "two red crane birds --no machine"
    assert printed["negative_prompt"] == "fog, construction machine"
    assert [(c["span"], c["replacement"]) for c in printed["changes"]] == [
        ("cranes", "crane birds")
    ]
    assert cli("fix", "a red apple on a table").out == "a red apple on a table\n"
    foreign = cli("fix", "пальма", "--json").json
    assert (foreign["prompt"], foreign["changes"]) == ("пальма", [])
    assert "not checked" in foreign["notes"][0]
    assert "limit" in cli("fix", "word " * 10_000, code=2).err


def test_a_strategy_puts_a_persons_own_words_in_place():
    case = Case("c", "two cranes, 35mm", "prompt", ())
    rewriter = rewriter_for(Rewriting(), Runtime(), "clarifier")
    made = strategy_named("replaced").rewrite(case, 0, AnsweredUser(["origami"]), rewriter)
    assert made.text == "two origami cranes, 35mm"


def test_the_in_place_strategies_in_a_run(cli, tmp_path):
    (tmp_path / "p.txt").write_text("crane\ntwo cranes --ar 2:3\na baseball bat in a spooky cave\n")
    (tmp_path / "m.py").write_text(
        "from PIL import Image\n"
        "def draw(prompt, seed):\n    return Image.linear_gradient('L').convert('RGB')\n"
    )
    run = ("run", "--out", tmp_path / "run", "--judge", "none")
    made = cli(
        *(*run, "--benchmark", tmp_path / "p.txt", "--model", f"py:{tmp_path / 'm.py'}:draw"),
        *("--strategy", "replaced,steered"),
    )
    assert "takes no negative prompt" in made.err
    rows = cli("export", tmp_path / "run").lines
    sent = {name: {} for name in ("replaced", "steered")}
    for row in rows:
        sent[row["strategy"]][row["prompt"]] = row["negative_prompt"]
    assert sent["steered"] == {
        "a construction crane": "wading bird",
        "a crane bird": "construction machine",
        "two construction cranes --ar 2:3": "wading bird",
        "two crane birds --ar 2:3": "construction machine",
        "a wooden baseball bat in a spooky cave": "leathery-winged mammal",
    }
    assert sent["replaced"] == dict.fromkeys(sent["steered"])


def test_on_peoples_prompts_only_the_word_and_its_phrase_change(data):
    """Every sense of every homonym in a tenth of them. `scripts/measure fixing` takes them all."""
    changed = 0
    rows = read_table(data / "real_prompts" / "prompts.csv", ["prompt"])[::10]
    read = examine_many((row["prompt"] for row in rows), RULES)
    for found in (each for each in read if isinstance(each, Findings)):
        prompt = found.prompt
        for word in found.senses:
            senses = homonym_senses(word.word)
            about = Ambiguity("lexical", word.span, word.start, word.end, "?", senses)
            *clauses, _ = re.split(r"(?<=[,.;])", prompt[: word.start])
            for sense in senses:
                fixed = settle(found.parsed, [Answer(about, sense.phrase, is_guess=True)])
                changed += fixed.prompt != prompt
                assert fixed.prompt.endswith(prompt[word.end :].lstrip("'’sS"))
                assert fixed.prompt.startswith("".join(clauses))
    assert changed > 100
