"""Knowing a function, live pipeline, plug-in or server by what it does.

Nothing pins those, so before their stored work counts, a little of it is done again and compared.
"""

import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.core.files import checksum, digest
from onesense.core.pictures import read_picture
from onesense.core.plugins import JUDGES, MODELS
from onesense.core.runtime import Runtime
from onesense.core.user_code import failing_one_item, importing, load_function
from onesense.judges import Assessment, JudgeSpec, load_judge
from onesense.models.functions import fingerprint_of, is_same_source
from onesense.models.generators import IMPORTED, ModelSpec, Steerable, generator_module
from onesense.runs.identity import Part, code_of, dropped, parts
from onesense.runs.plan import share_of
from onesense.runs.spec import Spec
from onesense.runs.store import Row, Run
from onesense.runs.trust import reached_by, refuse_unnamed
from onesense.runs.views import group_rows, judge_view

logger = logging.getLogger(__name__)
_FEW, _MOST_IMAGES = 4, 64
# In levels of 255, over patches: another batch size or device moves single pixels at edges.
_PATCHES_PER_SIDE = 128
_ROUNDING_MEAN, _ROUNDING_PATCH, _OTHER_PICTURE_MEAN = 2, 12, 8
# A server samples, and batches our requests with others'.
_SCORE_ROUNDING, _SERVED_SCORE_NOISE, _OTHER_SERVED_SCORE = 0.02, 0.25, 0.6


class _Likeness(IntEnum):
    SAME = 0
    CLOSE = 1
    OTHER = 2


class _Trial(NamedTuple):
    """Each item is a row, what is stored for it, and a way to make that again."""

    items: Iterator[tuple[Row, Any, Callable[[], Any]]]
    likeness: Callable[[Any, Any], _Likeness]


def admit(run: Run, part: Part, runtime: Runtime) -> None:
    """Before a stage runs a part: its user must have named it, and it must be what it was."""
    refuse_unnamed(run.spec, [part], runtime)
    if part not in run.rechecked:
        recheck(run, run.spec, part, runtime)


def is_unpinned(settings: object) -> bool:
    if isinstance(settings, ModelSpec):
        return settings.is_remote or settings.source not in (*MODELS.built_in, IMPORTED)
    if isinstance(settings, JudgeSpec):
        return bool(reached_by(settings)) or settings.kind not in JUDGES.built_in
    return bool(code_of(settings))


def recheck(run: Run, asked: Spec, part: Part, runtime: Runtime, *, strict: bool = False) -> None:
    """Refuse unless `asked`'s part is the one that made the run's work.

    Where that cannot be told, the user must say so. Unless a decision rests on it (`strict`),
    they do by leaving its address or code as it was.
    """
    run.rechecked[part], settings = False, parts(asked).get(part)
    if not (is_unpinned(settings) and (rows := _made_by(run, part, runtime))):
        return
    refuse_unnamed(asked, [part], runtime)
    is_edited = _is_edited(parts(run.spec)[part], settings)
    doubt, has_differed = _redo(run, part, settings, rows, runtime, strict, is_edited)
    run.rechecked[part] = not doubt
    if not doubt or runtime.same_model:
        return
    if strict or is_edited or has_differed:
        raise OnesenseError(
            f"Nothing shows that the {part} is the one that made the work in {run.folder}: {doubt}."
            f" If it is, add --same-model. If not: {part.advice}"
        )
    logger.warning("The %s is taken to be unchanged, and was not checked: %s.", part, doubt)


def doubt_about(run: Run, part: Part, runtime: Runtime) -> str | None:
    """Why the part may not be what made the run's work, whether or not it is pinned."""
    rows = _made_by(run, part, runtime)
    return _redo(run, part, parts(run.spec)[part], rows, runtime, True, False)[0]


def _redo(
    run: Run,
    part: Part,
    settings: Any,
    rows: Sequence[Row],
    runtime: Runtime,
    strict: bool,
    is_edited: bool,
) -> tuple[str | None, bool]:
    """Why it may be another, and whether its work came out a little otherwise.

    Raises where it surely is another.
    """
    weights = getattr(settings, "weights", None)
    url = weights.url if weights else None
    if getattr(settings, "ignores_seeds", None):
        return "its server ignores seeds", False
    if getattr(settings, "provider", None) or (url or "").casefold().startswith("https:"):
        return "its server may bill for doing some again", False
    # A judge's slip shows on few images, and an edit may touch few words.
    is_cheap = part.noun == "judge" and not url
    count = _FEW * (1 + strict) * (4 if is_cheap else 1) * (8 if is_edited and not url else 1)
    if strict and part.noun == "model":
        count = max(count, min(len(rows) // 5, _MOST_IMAGES))
    with importing(f"the {part}"):
        if part.noun == "model":
            trial = _drawing(run, settings, rows, runtime, is_edited and not url)
        elif part.noun == "judge":
            trial = _judging(run, part.label, settings, rows, runtime)
        else:
            trial = _rewriting(settings.code.name, rows)
    done = []
    for row, stored, make in islice(trial.items, count):
        done.append(row)
        if not (found := trial.likeness(stored, again := _attempt(make))):
            continue
        if any(trial.likeness(again, _attempt(make)) for _ in range(2)):
            return "it gives other results for one input", False
        where = f"{row.case.id!r}, seed {row.prompt.seed}"
        if found == _Likeness.CLOSE:
            return f"{where}, comes out a little otherwise", True
        how = f"now fails ({again})" if isinstance(again, ItemError) else "comes out otherwise"
        raise OnesenseError(
            f"The {part} has changed since it made the work in {run.folder}: {where}, {how}."
            f" Stored work is kept as it is. {part.advice}"
        )
    if not done:
        return "none of that work can be done again", False
    is_untried = is_cheap and not any(map(judge_view(run.spec, part.label).missed, done))
    if is_untried and is_edited and strict:
        return "its code has changed, and there is no faulty image to try it on", False
    logger.info("The %s gave %d stored results again.", part, len(done))
    return None, False


def _made_by(run: Run, part: Part, runtime: Runtime) -> list[Row]:
    """Of this process's share if it has one, since the others' may be from this very command."""
    every, is_mine = list(run.rows()), share_of(run.spec, runtime.process)
    rows = [row for row in every if is_mine(row.case, row.prompt.seed)] or every
    if part.noun == "model":
        return [row for row in rows if row.model == part.label and row.path]
    if part.noun == "judge":
        return [row for row in rows if row.scores(part.label) is not None]
    return [row for row in rows if row.prompt.strategy == part.label and row.prompt.text]


def _is_edited(stored: object, asked: object) -> bool:
    if (before := code_of(stored)) and (code := code_of(asked)):
        return not is_same_source(before.revision, fingerprint_of(code.name))
    return reached_by(stored) != reached_by(asked)


def _attempt(make: Callable[[], Any]) -> Any:
    try:
        with failing_one_item():
            return make()
    except ItemError as error:
        return error


def _spread(rows: Iterable[Row], *keys: Callable[[Row], Any]) -> list[Row]:
    """One of each kind first, by each key in turn, and otherwise in an order like chance's."""
    if not keys:
        return sorted(rows, key=lambda row: digest(row.prompt.key))
    groups = group_rows(_spread(rows, *keys[1:]), keys[0]).values()
    return [row for row in chain.from_iterable(zip_longest(*groups)) if row]


def _with_pictures(run: Run, rows: Iterable[Row]) -> Iterator[tuple[Row, Image.Image]]:
    """Each image once. One that is lost or damaged says nothing of what made it."""
    for row in {(row.path, row.case.id): row for row in rows}.values():
        assert row.image
        with suppress(OSError, OnesenseError):
            file = run.file(str(row.path))
            content = file.read_bytes() if file.is_file() else b""
            if row.image.checksum in (None, checksum(content)):
                yield row, read_picture(io.BytesIO(content), row.path)


def _drawing(
    run: Run, spec: ModelSpec, rows: Sequence[Row], runtime: Runtime, is_edited: bool
) -> _Trial:
    generator = generator_module(spec.source).load(spec, runtime)

    def draw(row: Row) -> Image.Image:
        text, negative, seeds = str(row.prompt.text), row.prompt.negative_prompt, [row.prompt.seed]
        if negative and isinstance(generator, Steerable) and generator.uses_negative_prompt:
            (made,) = generator.render_steered(text, negative, seeds)
        else:
            (made,) = generator.render(text, seeds)
        if not made.picture:
            raise ItemError(made.error)
        return made.picture

    chosen = _with_pictures(run, _spread(rows, lambda row: row.case.id))
    items = ((row, picture, partial(draw, row)) for row, picture in chosen)
    return _Trial(items, partial(_picture_likeness, is_edited=is_edited))


def _picture_likeness(first: object, second: object, *, is_edited: bool) -> _Likeness:
    if not (isinstance(first, Image.Image) and isinstance(second, Image.Image)):
        return _Likeness.SAME if type(first) is type(second) else _Likeness.OTHER
    if first.size != second.size:
        return _Likeness.OTHER
    patch = -(-max(first.size) // _PATCHES_PER_SIDE)
    a, b = (np.asarray(p.convert("RGB").reduce(patch), dtype=int) for p in (first, second))
    gap = np.abs(a - b)
    # After an edit or a training step, a small change is likelier to be real than rounding.
    if gap.mean() <= _ROUNDING_MEAN and gap.max() <= (2 if is_edited else _ROUNDING_PATCH):
        return _Likeness.SAME
    return _Likeness.CLOSE if gap.mean() <= _OTHER_PICTURE_MEAN else _Likeness.OTHER


def _judging(
    run: Run, label: str, spec: JudgeSpec, rows: Sequence[Row], runtime: Runtime
) -> _Trial:
    judge, view = load_judge(spec, runtime), judge_view(run.spec, label)
    is_served = bool(spec.weights and spec.weights.url)

    def assess(row: Row, picture: Image.Image) -> Assessment:
        with collecting_fallbacks() as noted:
            (found,) = judge.assess(row.case, [picture])
        if found.error:
            raise ItemError(found.error)
        return Assessment(found.scores, warnings=(*found.warnings, *noted))

    def likeness(first: Any, second: Any) -> _Likeness:
        if isinstance(first, ItemError) or isinstance(second, ItemError):
            return _Likeness.SAME if type(first) is type(second) else _Likeness.OTHER
        if dropped(first.warnings) != dropped(second.warnings):
            return _Likeness.OTHER
        gap = max((abs(s - second.scores.get(r, 2)) for r, s in first.scores.items()), default=0)
        if gap <= (_SERVED_SCORE_NOISE if is_served else _SCORE_ROUNDING):
            return _Likeness.SAME
        return _Likeness.CLOSE if is_served and gap <= _OTHER_SERVED_SCORE else _Likeness.OTHER

    def finding(row: Row) -> object:
        return view.missed(row), len(view.shown(row) or ()), round(view.duplicate(row) or 0, 1)

    chosen = _with_pictures(run, _spread(rows, finding, lambda row: row.case.id))
    items = ((row, row.verdicts[label], partial(assess, row, picture)) for row, picture in chosen)
    return _Trial(items, likeness)


def _rewriting(reference: str, rows: Sequence[Row]) -> _Trial:
    rewrite = load_function(reference, "prompt", "seed")
    items = (
        (row, row.prompt.text, partial(rewrite, text, row.prompt.seed))
        for row in _spread(rows, lambda row: row.case.id)
        if (text := row.case.text if row.case.language == "en" else row.case.translation)
    )
    return _Trial(items, lambda a, b: _Likeness.SAME if str(a) == str(b) else _Likeness.OTHER)
