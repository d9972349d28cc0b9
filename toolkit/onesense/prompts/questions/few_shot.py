"""The TAB paper's method: a causal language model continues a few worked examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from onesense.core.errors import OnesenseError
from onesense.core.tables import read_json_lines
from onesense.models.language import LanguageModel

Mode = Literal["question", "questions", "setups"]

OWN_SHOTS = Path(__file__).parent / "shots.jsonl"
_HEADINGS = {
    "Question": "Ask a disambiguating question",
    "Setup": "List the possible visual setups",
}
_SEPARATOR = "###"
_TOKENS_FOR_ONE, _TOKENS_FOR_SEVERAL = 40, 120


@dataclass(frozen=True)
class Shot:
    prompt: str
    questions: tuple[str, ...] = ()
    setups: tuple[str, ...] = ()
    type: str = ""

    def outputs(self, mode: Mode) -> tuple[str, ...]:
        if mode == "setups":
            return self.setups
        return self.questions if mode == "questions" else self.questions[:1]


def read_shots(path: str | Path | None, mode: Mode) -> tuple[Shot, ...]:
    """Every example in a file, or without one, our first example of each type."""
    if path is None:
        shots = read_shots(OWN_SHOTS, mode)
        return tuple(s for i, s in enumerate(shots) if s.type not in {t.type for t in shots[:i]})
    read = []
    for place, record in read_json_lines(Path(path)):
        prompt, lists = record.get("prompt"), [record.get(k) or [] for k in ("questions", "setups")]
        questions, setups = (_texts(value, place) for value in lists)
        if not isinstance(prompt, str) or not prompt.strip():
            raise OnesenseError(f"{place}: 'prompt' must be text.")
        read.append(
            Shot(prompt.strip(), questions, setups, str(record.get("type", "")).strip().casefold())
        )
        if not read[-1].outputs(mode):
            needed = "setups" if mode == "setups" else "questions"
            raise OnesenseError(f"{place}: the mode {mode!r} needs a list of {needed!r}.")
    if not read:
        raise OnesenseError(f"{path} holds no examples.")
    return tuple(read)


def continue_shots(
    prompts: Sequence[str], shots: Sequence[Shot], mode: Mode, model: LanguageModel
) -> list[list[str]]:
    """The model's questions or setups for each prompt, decoded greedily."""
    label = "Setup" if mode == "setups" else "Question"
    lines = [_HEADINGS[label]]
    for shot in shots:
        lines += [f"Context: {shot.prompt}", *(f"{label}: {text}" for text in shot.outputs(mode))]
        lines.append(_SEPARATOR)
    texts = ["\n".join([*lines, f"Context: {' '.join(p.split())}", f"{label}:"]) for p in prompts]
    if mode == "question":
        replies = model.complete(texts, stop="\n", max_tokens=_TOKENS_FOR_ONE)
    else:
        replies = model.complete(texts, stop=_SEPARATOR, max_tokens=_TOKENS_FOR_SEVERAL)
    return [_whole_lines(reply.text, reply.finished, f"{label}:") for reply in replies]


def _texts(value: object, place: str) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise OnesenseError(f"{place}: 'questions' and 'setups' must be lists of text.")
    return tuple(item.strip() for item in items)


def _whole_lines(text: str, finished: bool, label: str) -> list[str]:
    lines = f"{label}{text}".split("\n")
    outputs = []
    for line in lines if finished else lines[:-1]:
        if not line.startswith(label):
            break
        outputs.append(line.removeprefix(label).strip())
    return list(dict.fromkeys(filter(None, outputs)))
