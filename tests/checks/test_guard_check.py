"""`guard(pipe, "check")`. Except on real images, the judge is a function that reads the pixels."""

from collections import namedtuple
from types import SimpleNamespace

import diffusers
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from onesense import AmbiguityWarning, OnesenseError, guard

QUICK = {"num_inference_steps": 1, "height": 32, "width": 32}
PROMPTS = ["a teapot", "a giraffe"]
Named = namedtuple("Named", "images flags")


def picture(level):
    """Passes `brightness` from 128 up."""
    image = Image.new("RGB", (8, 8), (level, 90, 90))
    image.putpixel((7, 7), (255, 255, 255))
    return image


def brightness(image, case):
    return {reading.id: image.getpixel((0, 0))[0] / 255 for reading in case.readings}


def checked(draw, judge=brightness, **options):
    tries = []
    return guard(draw, "check", judge=judge, on_fix=tries.append, **options), tries


def in_turn(*levels):
    waiting = iter(levels)
    return lambda prompt, seed=0: picture(next(waiting))


def failing(*numbers):
    """A judge that fails these of the images that it is shown, counted from 0 by their pixels."""
    seen = []

    def judge(image, case):
        seen.append(image.tobytes())
        return {r.id: float(seen.index(seen[-1]) not in numbers) for r in case.readings}

    return judge


@pytest.fixture
def pipeline(tiny):
    loaded = diffusers.AutoPipelineForText2Image.from_pretrained(tiny("sdxl"))
    loaded.set_progress_bar_config(disable=True)
    return loaded


def test_a_real_duplicate_is_drawn_again(data, shared_siglip):
    folder = data / "real_senses/stable-diffusion-1/bat"
    files, tries = iter([folder / "66.jpg", folder / "36.jpg"]), []
    draw = guard(lambda prompt: next(files), "check", on_fix=tries.append)
    assert draw("a bat") == folder / "36.jpg"
    assert "two senses" in tries[0].score.reasons[0] and tries[1].score.ok
    assert (tries[0].original, tries[1].seed) == ("a bat", None) and tries[0].changes


@pytest.mark.filterwarnings("error")
def test_it_stops_at_the_first_image_that_is_ok():
    draw, tries = checked(in_turn(10, 200, 250))
    assert draw("a teapot", 7) == picture(200)
    assert [(t.number, t.image, t.score.ok) for t in tries] == [
        (1, picture(10), False),
        (2, picture(200), True),
    ]
    assert tries[0].seed == 7 and tries[1].seed not in (7, 8)


@given(st.lists(st.integers(1, 127), min_size=1, max_size=4))
def test_with_none_ok_the_best_comes_with_a_warning(levels):
    draw, tries = checked(in_turn(*levels), tries=len(levels))
    with pytest.warns(AmbiguityWarning, match="best is returned. It does not show") as caught:
        assert draw("a teapot") == picture(max(levels))
    assert len({t.seed for t in tries}) == len(levels) and caught[0].filename == __file__


@pytest.mark.parametrize("options", [{}, {"output_type": "np"}, {"output_type": "pt"}])
def test_only_the_failed_image_of_a_batch_is_redrawn_and_its_seed_repeats_it(pipeline, options):
    def call(source, prompts=PROMPTS, count=2, negative=("fog", "blur"), seed=3):
        given = {"negative_prompt": list(negative), "num_images_per_prompt": count}
        generator = torch.Generator().manual_seed(seed)
        return source(prompts, generator=generator, **given, **QUICK, **options)

    plain = call(pipeline)
    draw, tries = checked(pipeline, failing(2))
    output = call(draw)
    assert (type(output), type(output.images)) == (type(plain), type(plain.images))
    assert [(t.index, t.number) for t in tries] == [(0, 1), (1, 1), (2, 1), (2, 2), (3, 1)]
    alone = call(pipeline, PROMPTS[1:], 1, ["blur"], tries[3].seed).images[0]
    expected = [*plain.images[:2], alone, plain.images[3]]
    assert np.array_equal(np.stack(output[0]), np.stack(expected))
    assert np.array_equal(tries[2].image, plain.images[2])
    assert np.array_equal(
        np.stack(call(checked(pipeline, failing(2))[0]).images), np.stack(expected)
    )


def test_each_source_of_noise_gives_other_redraws_and_repeats_them(pipeline):
    def redrawn(**noise):
        draw, tries = checked(pipeline, failing(0))
        assert draw("a teapot", **noise, **QUICK).images == [tries[1].image]
        return tries[0].seed, tries[1].image.tobytes()

    def after_seeding(**noise):
        torch.manual_seed(0)
        return redrawn(**noise)

    generator = torch.Generator().manual_seed(5)
    fresh, used = redrawn(generator=generator), redrawn(generator=generator)
    assert (fresh[0], used[0]) == (5, None) and fresh[1] != used[1]
    assert redrawn(generator=[torch.Generator().manual_seed(5)]) == fresh
    assert after_seeding() == after_seeding() != redrawn()
    latents = torch.ones(1, 4, *[32 // pipeline.vae_scale_factor] * 2)
    assert after_seeding(latents=latents) == after_seeding(latents=latents)


@pytest.mark.parametrize(
    "packed",
    [
        lambda images, flags: images,
        lambda images, flags: tuple(images),
        lambda images, flags: (images, flags),
        lambda images, flags: {"flags": flags, "images": images},
        lambda images, flags: SimpleNamespace(images=images, flags=flags, model="ours"),
        Named,
    ],
)
def test_a_function_gets_back_what_it_returns(packed):
    def draw(prompts, seeds):
        levels = [
            10 if seed == 2 else 200 + len(prompt)
            for prompt, seed in zip(prompts, seeds, strict=True)
        ]
        return packed([picture(level) for level in levels], [level == 10 for level in levels])

    assert checked(draw)[0](PROMPTS, [1, 2]) == draw(PROMPTS, [1, 3])


def test_what_cannot_be_scored_passes_through_with_a_note(pipeline):
    with pytest.warns(AmbiguityWarning, match="holds no images"):
        latents = guard(pipeline, "check")("a teapot", output_type="latent", **QUICK).images
    for output, cause in [
        (latents, "holds no images"),
        (None, "holds no images"),
        (-np.ones((8, 8, 3)), "levels run from"),
    ]:
        draw, fixes = checked(lambda prompt, output=output: output)
        assert draw("a teapot") is output and cause in fixes[0].notes[0]
    draw, fixes = checked(lambda prompt, image: picture(10))
    assert draw("make it bigger", picture(9)) == picture(10) and "not checked" in fixes[0].notes[0]


def test_a_redraw_that_fails_loses_no_image():
    def draw(prompt, seed=0):
        if seed:
            raise RuntimeError("out of credit")
        return picture(10)

    with pytest.warns(AmbiguityWarning) as caught:
        assert checked(draw)[0]("a teapot") == picture(10)
    assert "out of credit" in str(caught[0].message)


def test_an_image_is_held_to_what_was_written_answered_and_avoided():
    asked = {}

    def judge(image, case):
        asked[case.text] = " ".join(reading.phrase for reading in case.readings)
        return dict.fromkeys((reading.id for reading in case.readings), 0.0)

    draw, _ = checked(in_turn(200), judge, ask=lambda found: "a heron", avoid=["hats"], tries=1)
    with pytest.warns(AmbiguityWarning):
        draw("a crane")
    assert asked.keys() == {"a crane", "a heron"} and "hats" in asked["a heron"]


@pytest.mark.parametrize(
    ("action", "options"), [("check", {"tries": 0}), ("fix", {"tries": 2}), (None, {"avoid": "a"})]
)
def test_settings_that_cannot_work_are_refused_at_once(action, options):
    with pytest.raises(OnesenseError, match="`tries`"):
        guard(print, action, **options)
