import os
import threading

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from onesense import OnesenseError
from onesense.core.pictures import read_picture

GREYS = np.array([[0, 64, 128, 255]])


@pytest.mark.parametrize("zipped", [False, True])
def test_a_png_may_carry_a_large_workflow(tmp_path, zipped):
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("workflow", "node " * 2_000_000, zip=zipped)
    Image.new("RGB", (4, 4), "red").save(tmp_path / "a.png", pnginfo=metadata)
    picture = read_picture(tmp_path / "a.png")
    assert (picture.getpixel((0, 0)), picture.info) == ((255, 0, 0), {})


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("little.png", (GREYS * 257).astype("<u2")),
        ("little.tif", (GREYS * 257).astype("<u2")),
        ("big.tif", (GREYS * 257).astype(">u2")),
        ("float.tif", (GREYS / 255).astype("f4")),
    ],
)
def test_deep_greys_keep_their_brightness(tmp_path, name, levels):
    Image.fromarray(levels).save(tmp_path / name)
    assert (np.asarray(read_picture(tmp_path / name)) == GREYS[..., None]).all()


@pytest.mark.parametrize(("kind", "cause"), [("f4", "floating-point"), ("i4", "32-bit")])
def test_levels_with_no_known_white_are_refused_by_name(tmp_path, kind, cause):
    Image.fromarray(GREYS.astype(kind)).save(tmp_path / "a.tif")
    with pytest.raises(OnesenseError, match=cause):
        read_picture(tmp_path / "a.tif")


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.png")
    held = os.open(tmp_path / "a.png", os.O_RDWR)
    closing = threading.Timer(2, os.close, [held])  # Ends the wait if it is read after all.
    closing.start()
    with pytest.raises(OnesenseError, match="not a regular file"):
        read_picture(tmp_path / "a.png")
    closing.cancel()
    os.close(held)
