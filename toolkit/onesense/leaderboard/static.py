"""The board as a static Space, which needs no server."""

from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.leaderboard.board import Board
from onesense.leaderboard.page import TITLE, render_page
from onesense.reports.rendering.templating import render_template

_CARD = "leaderboard/templates/space_card.md"


def export_board(board: Board, out: str | Path) -> Path:
    """Write index.html and a Space's README.md into `out`, and return the page's path."""
    folder = Path(out)
    if folder.is_file():
        raise OnesenseError(f"{folder} is a file. The export needs a folder.")
    page, readme = folder / "index.html", folder / "README.md"
    if page.exists() and f"<title>{TITLE}</title>".encode() not in page.read_bytes():
        raise OnesenseError(f"{page} is not an earlier export. Choose another folder.")
    if readme.exists() and b"sdk: static" not in readme.read_bytes():
        raise OnesenseError(f"{readme} is not a static Space's. Choose another folder.")
    write_atomically(page, render_page(board).encode())
    if not readme.exists():  # Its owner may have edited it.
        write_atomically(readme, render_template(_CARD, title=TITLE).encode())
    return page
