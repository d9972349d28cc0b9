"""The run behind `scripts/quickstart`. It alone goes on with the control if it has no model."""

import sys

from onesense import Model, Runtime
from onesense.cli import main
from onesense.core.errors import ModelUnavailableError
from onesense.models.generators import CONTROL, generator_module
from onesense.models.model_options import resolve_model
from onesense.models.presets import DEFAULT_MODEL

# Enough words for an interval that says something, and few enough for a laptop.
WORDS = "crane,cricket,glasses,nail,palm,plant,ring,seal"
WORK = f"--only {WORDS} --strategy raw,expanded,clarified --seeds 0"


def why_unavailable() -> str | None:
    try:
        spec = resolve_model(Model(DEFAULT_MODEL), None, Runtime())
        generator_module(spec.source).load(spec, Runtime())
    except ModelUnavailableError as error:
        return str(error)
    return None


def announce_control(cause: str) -> None:
    rule = "=" * 78
    print(
        f"\n{rule}\nNO IMAGE MODEL: this run uses the pictogram CONTROL instead.\n"
        "Its figures show how the toolkit works. They say nothing about any image model.\n"
        f"{cause}\n{rule}\n",
        flush=True,
    )


def quickstart() -> int:
    cause = why_unavailable()
    model, folder = (
        (CONTROL, "runs/quickstart-control") if cause else (DEFAULT_MODEL, "runs/quickstart")
    )
    if cause:
        announce_control(cause)
    code = main(["run", *WORK.split(), "--model", model, "--out", folder])
    if cause and code == 0:  # Again, since the first notice has scrolled away.
        announce_control(f"The report is {folder}/report.html")
    return code


if __name__ == "__main__":
    sys.exit(quickstart())
