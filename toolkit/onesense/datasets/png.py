"""Image files that hold their pixels and nothing else."""

import io
import struct

from onesense.core.pictures import encode, read_picture

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_EIGHT_BIT_GREY_OR_RGB = (b"\x08\x00", b"\x08\x02")


def plain_png(content: bytes, name: str) -> bytes:
    """What a run writes is kept as it is, and anything else is drawn anew as a viewer sees it.

    Metadata can hold paths and names. Further frames, and pixels behind transparency, would pass
    the screen unseen.
    """
    return content if _is_plain(content) else encode(read_picture(io.BytesIO(content), name))


def _is_plain(content: bytes) -> bool:
    if not content.startswith(_SIGNATURE) or content[24:26] not in _EIGHT_BIT_GREY_OR_RGB:
        return False
    start, kind = len(_SIGNATURE), b"IHDR"
    while kind in (b"IHDR", b"IDAT") and start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        start += length + 12
    return kind == b"IEND" and start == len(content)
