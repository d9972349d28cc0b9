import io
import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
from dataset_runs import JUDGE, RED, build, files_of, make_run, relative_snapshot
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from onesense import OnesenseError, review_withheld
from onesense.core.nouns import Verdict
from onesense.datasets import pairs
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from support.fabricated import homonym

ONLY_A, ONLY_B, BOTH, NEITHER, NEARLY_BOTH = (0.9, 0), (0, 0.9), (0.9, 0.8), (0.1, 0), (0.9, 0.6)
HUMAN = JudgeSpec("human", None, {"threshold": 0.5})


def judged(folder, *by_seed, judges=None, **changes):
    """A run in which each seed has these scores for the senses a and b, or is unscored."""
    verdicts = judges or {"j": dict(enumerate(by_seed))}
    run = make_run(folder, seeds=tuple(range(len(by_seed))), judges={}, **changes)
    specs = {name: HUMAN if name == "human" else JUDGE for name in verdicts}
    run.save_spec(replace(run.spec, judges=specs))
    with run.verdicts.appending() as append:
        for row in list(run.rows()):
            for judge, scores in verdicts.items():
                if row.prompt.seed in scores:
                    given = dict(zip("ab", scores[row.prompt.seed] or (), strict=False))
                    error = None if given else "not_aggregated"
                    append(Verdict(row.image.id, row.case.id, judge, given, error=error))
    return run


def opened(folder):
    return load_dataset(str(folder), cache_dir=str(folder.parent / "cache"))


def seeds(pair):
    """The better image's, then the worse one's."""
    both = pair["seed_0"], pair["seed_1"]
    return both if pair["label_0"] else both[::-1]


def chosen(folder, run, **options):
    splits = opened(build(folder, run, pairs=True, **options))
    return {seeds(pair) for split in splits.values() for pair in split}


def test_pairs_open_as_a_dpo_trainer_reads_them(tmp_path, monkeypatch, capsys):
    words = [homonym(word) for word in ("train", "test", *(f"w{n}" for n in range(18)))]
    models = {name: ModelSpec(source="diffusers") for name in "mn"}
    scores = ONLY_A, BOTH, NEITHER, NEARLY_BOTH, None
    run = judged(tmp_path / "run", *scores, cases=tuple(words), models=models)
    files = {(r.model, r.prompt.text, r.prompt.seed): run.folder / r.path for r in run.rows()}
    splits = opened(folder := build(tmp_path / "out", run, pairs=True))
    train, test = ({*splits[name]["caption"]} for name in ("train", "test"))
    assert train and test and not train & test and len(train | test) == 20
    everything = [pair for split in splits.values() for pair in split]
    assert len(everything) == 80 and 25 < sum(pair["label_0"] for pair in everything) < 55
    for pair in everything:
        assert {pair["label_0"], pair["label_1"]} == {0, 1}
        assert {(0, 1): "twice", (0, 2): "no sense"}[seeds(pair)] in pair["reason"]
        for side in "01":
            drawn = Image.open(files[pair["model"], pair["caption"], pair[f"seed_{side}"]])
            assert Image.open(io.BytesIO(pair[f"jpg_{side}"])).tobytes() == drawn.tobytes()
    again = build(tmp_path / "again", run, pairs=True)
    assert relative_snapshot(again) == relative_snapshot(folder)

    card = (folder / "README.md").read_text()
    assert "It holds 80 pairs" in card and "## Licences" in card and "passed a screen" in card
    monkeypatch.chdir(folder)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1])
    assert "(8, 8) It shows" in capsys.readouterr().out


def test_people_win_over_the_chosen_judge(tmp_path):
    judges = {
        "j": {0: ONLY_A, 1: BOTH, 2: BOTH, 3: ONLY_A},
        "k": {0: ONLY_A, 1: BOTH, 2: BOTH, 3: BOTH},
        "human": {0: (1, 1), 1: (0, 1), 2: None},
    }
    run = judged(tmp_path / "run", *range(4), judges=judges)
    assert chosen(tmp_path / "first", run) == {(1, 0), (3, 0)}
    assert chosen(tmp_path / "named", run, judge="k") == {(1, 0), (1, 3)}


def test_the_sense_that_was_not_meant_loses(tmp_path):
    cases = (replace(homonym("palm"), meant=("b",)),)
    assert chosen(tmp_path / "out", judged(tmp_path / "run", ONLY_A, ONLY_B, cases=cases)) == {
        (1, 0)
    }
    assert list(opened(tmp_path / "out")) == ["train"]


def test_rewritten_prompts_are_paired_only_with_their_like(tmp_path):
    run = judged(tmp_path / "run", ONLY_A, ONLY_B, strategies=("raw", "clarified"))
    splits = opened(build(tmp_path / "out", run, pairs=True))
    found = {(pair["caption"][-5:], seeds(pair)) for split in splits.values() for pair in split}
    assert found == {("the a", (0, 1)), ("the b", (1, 0))}


def test_a_flagged_image_is_in_no_pair_and_can_be_reviewed(tmp_path):
    run = judged(tmp_path / "run", ONLY_A, ONLY_B, BOTH, cases=(homonym("palm"),))
    RED.save(files_of(run)[0])
    assert chosen(tmp_path / "out", run) == {(1, 2)}
    assert [row["seed"] for row in review_withheld(tmp_path / "out", [run.folder])] == [0]


def test_what_gives_no_pairs_is_named_and_keeps_the_old_dataset(cli, tmp_path):
    out = build(tmp_path / "out", judged(tmp_path / "good", ONLY_A, BOTH), pairs=True)
    before = relative_snapshot(out)
    with pytest.raises(OnesenseError, match="No pairs: by j"):
        build(out, judged(tmp_path / "close", ONLY_A, NEARLY_BOTH), pairs=True)
    with pytest.raises(OnesenseError, match="onesense judge"):
        build(out, make_run(tmp_path / "bare", judges={}), pairs=True)
    assert "no benchmark" in cli("dataset", "build", "tab", "--pairs", "--out", out, code=2).err
    assert relative_snapshot(out) == before


prompts = st.tuples(
    st.lists(st.sampled_from("uvwxyz"), min_size=1, max_size=2, unique=True).map(tuple),
    st.lists(st.sampled_from([-1, -0.5, 0.5, 1]), max_size=40),
)


@given(st.lists(prompts, max_size=8))
def test_no_image_or_word_dominates_and_no_word_is_in_both_splits(prompts):
    def image(words, fault, *key):
        return pairs.Rated(SimpleNamespace(row=SimpleNamespace(key=key)), words, "j", fault, "")

    found = [
        pair
        for prompt, (words, faults) in enumerate(prompts)
        for pair in pairs.pairs_of([image(words, f, prompt, n) for n, f in enumerate(faults)])
    ]
    splits = pairs.split(found)
    kept = [pair for split in splits.values() for pair in split]
    keys = [(pair.good.candidate.row.key, pair.bad.candidate.row.key) for pair in kept]
    assert ("train" in splits) == bool(found) and len(set(keys)) == len(keys)
    assert all(pair.good.fault < 0 < pair.bad.fault for pair in kept)
    assert all(uses <= 2 for uses in Counter(key for both in keys for key in both).values())
    offered = sorted(Counter(word for pair in found for word in pair.bad.words).values())
    for count in Counter(word for pair in kept for word in pair.bad.words).values():
        assert count <= max(10, 2 * offered[(len(offered) - 1) // 2])
    train, test = ({w for p in splits.get(n, ()) for w in p.bad.words} for n in ("train", "test"))
    assert not train & test
