"""The documented figures that no single onesense command gives.

Each module lists its own in `FIGURES`.
"""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("ONESENSE_TEST_DATA", ROOT.parent / "shared" / "data"))
