import os
import struct
import threading

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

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


def prophoto_profile():
    """The sRGB profile with ROMM RGB's primaries and its gamma of 1.8."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    tags = [struct.unpack_from(">4sI", profile, 132 + 12 * n) for n in range(profile[131])]
    primaries = {b"r": (0.7977, 0.2880, 0), b"g": (0.1352, 0.7119, 0), b"b": (0.0313, 0, 0.8249)}
    for name, start in tags:
        if name.endswith(b"XYZ"):
            fixed = (round(part * 65536) for part in primaries[name[:1]])
            struct.pack_into(">3i", profile, start + 8, *fixed)
        elif name.endswith(b"TRC"):
            struct.pack_into(">4s4xIH", profile, start, b"curv", 1, round(1.8 * 256))
    return bytes(profile)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "RGB"), ("a.png", "RGBA"), ("a.png", "P"), ("a.tif", "RGB"), ("a.jpg", "RGB")],
)
def test_a_colour_profile_is_converted_to_srgb(tmp_path, name, mode):
    picture = Image.new("RGB", (8, 8), (134, 61, 37))
    picture = picture.quantize() if mode == "P" else picture.convert(mode)
    picture.save(tmp_path / name, icc_profile=prophoto_profile(), quality=100)
    assert read_picture(tmp_path / name).getpixel((0, 0)) == pytest.approx((200, 40, 40), abs=3)


def test_a_profile_keeps_transparency_and_a_damaged_one_is_ignored(tmp_path):
    Image.new("RGBA", (2, 2)).save(tmp_path / "a.png", icc_profile=prophoto_profile())
    assert read_picture(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)
    Image.new("RGB", (2, 2), "red").save(tmp_path / "a.png", icc_profile=b"no profile")
    assert read_picture(tmp_path / "a.png").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("name", ["a.webp", "a.jpg", "a.png", "text.png", "a.avif"])
def test_plain_text_in_place_of_exif_is_no_damage(tmp_path, name):
    path, text = tmp_path / name, b"made with our own tool"
    options = {"exif": b"Exif\0\0" + text}
    if name == "text.png":
        options = {"pnginfo": PngImagePlugin.PngInfo()}
        options["pnginfo"].add_text("exif", text.decode(), zip=True)
    if name == "a.avif":  # Its encoder wants real EXIF.
        options = {"exif": Image.Exif()}
        options["exif"][270] = "x" * 30
    Image.new("RGB", (8, 8), "red").save(path, **options)
    if name == "a.avif":
        block = options["exif"].tobytes()[6:]
        path.write_bytes(path.read_bytes().replace(block, block[:4] + text.ljust(len(block) - 4)))
    assert read_picture(path).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_a_turned_photograph_comes_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert read_picture(tmp_path / "a.jpg").size == (4, 8)
