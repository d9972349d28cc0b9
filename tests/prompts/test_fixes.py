import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onesense import Rewriting, Runtime
from onesense.core.errors import OnesenseError
from onesense.core.inventory import INVENTORY_FILES, inventory
from onesense.core.nouns import Case
from onesense.core.tables import read_table
from onesense.detection import Ambiguity, Detection, homonym_senses, homonyms_in
from onesense.detection.homonyms import homonyms
from onesense.prompts.answers import Answer
from onesense.prompts.fixer import fix
from onesense.prompts.fixes import settle
from onesense.prompts.noun_phrases import SENSE_NAMES, indefinite_article
from onesense.prompts.resolving import apply_answers, rewriter_for
from onesense.prompts.steering import rival_terms
from onesense.prompts.strategies import strategy_named
from onesense.prompts.users import AnsweredUser
from onesense.prompts.words import words

RULES = Detection(detector="rules", min_confidence=0)


def meaning(marked, word, sense_id, is_guess=True):
    """The fix of the word between asterisks, whatever a detector would make of it."""
    before, span, after = marked.split("*")
    senses = homonym_senses(word)
    about = Ambiguity("lexical", span, len(before), len(before + span), "?", senses)
    phrase = next(sense.phrase for sense in senses if sense.id == sense_id)
    return settle(before + span + after, [Answer(about, phrase, is_guess)])


@pytest.mark.parametrize(
    ("marked", "sense", "fixed"),
    [
        ("a *crane* at dawn, 35mm", "crane.bird", "a wading bird at dawn, 35mm"),
        ("two red *cranes*", "crane.bird", "two red wading birds"),
        ("An old *Crane*", "crane.machine", "An old Construction Crane"),
        ("*Crane* at dawn", "crane.bird", "Wading bird at dawn"),
        ("*Crane* At Dawn", "crane.bird", "Wading Bird At Dawn"),
        ("A *BASS*", "bass.guitar", "AN ELECTRIC BASS GUITAR"),
        ("a (*bass*:1.2)", "bass.guitar", "an (electric bass guitar:1.2)"),
        ("a very old *bass*", "bass.guitar", "a very old electric bass guitar"),
        ("an *organ*", "organ.instrument", "a pipe organ"),
        ("two *bass*", "bass.guitar", "two electric bass guitars"),
        ("three *mice*", "mouse.computer", "three computer mice"),
        ("a *crane*'s shadow", "crane.bird", "a wading bird's shadow"),
        ("the *cranes*’ shadows", "crane.bird", "the wading birds’ shadows"),
        ("the *bass*' neck", "bass.guitar", "the electric bass guitar's neck"),
        ("the *jumpers*' feet", "jumper.leaper", "the leaping people's feet"),
        ("*forks* at dusk", "fork.road", "forks in the road at dusk"),
        ("a *jam* on a shelf", "jam.preserve", "some fruit jam on a shelf"),
        ("a *brace*", "brace.teeth", "a dental brace"),
        ("a wall of *marble*", "marble.stone", "a wall of marble"),
        ("people on *Mars*", "mars.planet", "people on the planet Mars"),
        ("a {red|tan} *bass*", "bass.guitar", "a {red|tan} electric bass guitar"),
        ("level 2 *crane*", "crane.bird", "level 2 wading bird"),
        ("a steel *bat*", "bat.club", "a steel baseball bat"),
        ("a baseball *bat* made of ice", "bat.club", "a baseball bat made of ice"),
        ("an electric *bass*", "bass.guitar", "an electric bass guitar"),
        ("*crane* --ar 1:1", "crane.bird", "a wading bird --ar 1:1"),
        ("a dog *barking*, 8k", "bark.dog", "a dog barking, a dog barking with its mouth open, 8k"),
    ],
)
def test_a_sense_fits_the_sentence(marked, sense, fixed):
    assert meaning(marked, *sense.split(".")).prompt == fixed


def test_a_picked_phrase_is_used_as_offered_where_there_is_room():
    picked = [meaning(p, "crane", "bird", False).prompt for p in ("a *crane*", "a tiny *crane*")]
    assert picked == ["a tall long-legged wading bird", "a tiny wading bird"]


@pytest.mark.parametrize(
    ("article", "nouns"),
    [("an", "hour,X mark,LED,8-ball,unmade bed,Egyptian"), ("a", "USB port,unicorn,ewe,Roman")],
)
def test_the_article_follows_the_sound(article, nouns):
    assert {indefinite_article(noun) for noun in nouns.split(",")} == {article}


@pytest.mark.parametrize(
    ("answers", "scene"),
    [
        (["the bird"], "A nurse and a wading bird"),
        (["I mean an origami crane."], "A nurse and an origami crane"),
        (["the paper one"], "A nurse and a paper crane"),
        (["wooden"], "A nurse and a wooden crane"),
        (["it is made of paper"], "A nurse and a crane, it is made of paper"),
        (["not the bird"], "A nurse and a crane, not the bird"),
        ({"Crane": "eagle", "nurse": "the nurse is old"}, "An old nurse and an eagle"),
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
    for word, homonym in homonyms().items():
        for sense in homonym.senses:
            rivals = [other for other in homonym.senses if other != sense]
            terms = words(" ".join(rival_terms(word, sense, rivals, "a baseball and trees")))
            assert not {word, f"{word}s", "baseball", "tree"} & set(terms), (word, terms)
    fixed = fix("a bat is flying over a baseball stadium", "blurry", detection=RULES)
    assert fixed.negative_prompt == "blurry, wooden club"


def test_every_short_name_is_that_of_a_listed_sense():
    for row in read_table(SENSE_NAMES, ["word", "id", "name"]):
        versions = [inventory(version).get(row["word"], ()) for version in INVENTORY_FILES]
        listed = {s.id for senses in (*versions, homonym_senses(row["word"])) for s in senses}
        assert row["id"] in listed, row.place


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
    picked = settle(prompt, [Answer(about, about.readings[choice].phrase)])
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
    assert printed["prompt"] == "two red wading birds --no machine"
    assert printed["negative_prompt"] == "fog, construction machine"
    assert [(c["span"], c["replacement"]) for c in printed["changes"]] == [
        ("cranes", "wading birds")
    ]
    assert cli("fix", "a red apple on a table").out == "a red apple on a table\n"
    foreign = cli("fix", "пальма", "--json").json
    assert (foreign["prompt"], foreign["changes"]) == ("пальма", [])
    assert "not checked" in foreign["notes"][0]
    assert "limit" in cli("fix", "word " * 10_000, code=2).err


def test_a_strategy_puts_a_persons_own_words_in_place():
    case = Case("c", "two cranes, 35mm", "prompt", ())
    rewriter = rewriter_for(Rewriting(), Runtime(), "clarifier")
    made = strategy_named("replaced").rewrite(case, 0, AnsweredUser(["a heron"]), rewriter)
    assert made.text == "two herons, 35mm"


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
        "a tall long-legged wading bird": "construction machine",
        "two construction cranes --ar 2:3": "wading bird",
        "two wading birds --ar 2:3": "construction machine",
        "a wooden baseball bat in a spooky cave": "leathery-winged mammal",
        "a bat with leathery wings in a spooky cave": "wooden baseball club",
    }
    assert sent["replaced"] == dict.fromkeys(sent["steered"])


def test_on_peoples_prompts_only_the_word_and_its_phrase_change(data):
    """Every sense of every homonym in a tenth of them. `scripts/measure fixing` takes them all."""
    changed = 0
    for row in read_table(data / "real_prompts" / "prompts.csv", ["prompt"])[::10]:
        prompt = row["prompt"]
        for word in homonyms_in(prompt):
            senses = homonym_senses(word.word)
            about = Ambiguity("lexical", word.span, word.start, word.end, "?", senses)
            *clauses, _ = re.split(r"(?<=[,.;])", prompt[: word.start])
            for sense in senses:
                fixed = settle(prompt, [Answer(about, sense.phrase, is_guess=True)])
                changed += fixed.prompt != prompt
                assert fixed.prompt.endswith(prompt[word.end :].lstrip("'’sS"))
                assert fixed.prompt.startswith("".join(clauses))
    assert changed > 100
