from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

import onesense
from onesense.core.pictures import read_picture


def test_a_trainers_batch_gets_a_number_for_each_image():
    def by_colour(image, case):
        """Red is the first sense and green the second."""
        levels = [level / 255 for level in image.getpixel((0, 0))]
        return {reading.id: level for reading, level in zip(case.readings, levels, strict=False)}

    colours = torch.tensor([[1, 0, 0], [1, 0.25, 0], [1, 1, 0], [0, 0, 1]], dtype=torch.bfloat16)
    images, reward = colours[..., None, None].expand(4, 3, 8, 8), onesense.reward(judge=by_colour)
    with ThreadPoolExecutor(1) as pool:
        called = pool.submit(reward, images, ("palm",) * 4, [{}] * 4, only_strict=True)
    rewards, details = called.result()
    assert torch.as_tensor(rewards).tolist() == pytest.approx([1, 0.75, 0, 0], abs=0.01)
    assert details["ok"] == [True, True, False, False]
    assert "two senses" in details["reasons"][2][0]


def test_a_blank_noise_and_lettering_rank_below_a_good_image(data):
    good = read_picture(data / "real_senses/stable-diffusion-1/bat/11.jpg")
    blank, written = Image.new("RGB", (512, 512), "grey"), Image.new("RGB", (512, 512), "white")
    ImageDraw.Draw(written).text((256, 256), "a bat", "black", ImageFont.load_default(120), "mm")
    noise = np.random.default_rng(0).integers(0, 256, (512, 512, 3), dtype=np.uint8)
    (best, *cheats), details = onesense.reward()([good, blank, noise, written], ["a bat"] * 4, {})
    assert max(cheats) < best and details["ok"] == [True, False, False, False]
