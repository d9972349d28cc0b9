"""From the rewriting options that a user names to a full `RewriteSpec`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from onesense.core.errors import ModelUnavailableError, OnesenseError
from onesense.core.limits import check_prompt
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.models.language import DEFAULT_LANGUAGE_MODEL
from onesense.models.servers.request_fields import RequestFields
from onesense.models.weights import Precision, Quantization, Weights, pin, with_precision
from onesense.prompts.questions.few_shot import Mode, read_shots
from onesense.prompts.rewording.expansion import Expansion
from onesense.prompts.rewriter import Clarifier, RewriteSpec, Source
from onesense.prompts.strategies.rewritten import MERGING

_DEFAULT_MODELS = {
    "lm": DEFAULT_LANGUAGE_MODEL,
    "user_model": "cross-encoder/nli-deberta-v3-small",
    "paraphraser": "google/flan-t5-base",
    "translator": "google/madlad400-3b-mt",
}


@dataclass(frozen=True, kw_only=True)
class Rewriting:
    """How prompts are rewritten. None keeps the run's stored value, or else the default.

    Args:
        lm, lm_url: The language model, and the server that has it, if any.
        lm_quantize, lm_precision: How it is loaded on this machine.
        lm_fields: Added to each request to `lm_url`.
        clarifier, mode: Where questions come from, and whether it offers one, several or setups.
        shots: A file of examples for the clarifier "few-shot".
        user_model: The entailment model that a simulated user reads questions with.
        paraphraser, translator: Those models. The translator "lm" is the language model.
        template: Your own instruction for expanding. "{prompt}" in it stands for the scene;
            without that, it is the system message.
    """

    lm: str | None = None
    lm_url: str | None = None
    lm_quantize: Quantization | None = None
    clarifier: Source | None = None
    mode: Mode | None = None
    shots: str | Path | None = None
    user_model: str | None = None
    paraphraser: str | None = None
    translator: str | None = None
    template: str | None = None
    lm_fields: RequestFields | None = field(default=None, hash=False)
    lm_precision: Precision | None = None

    def __post_init__(self) -> None:
        if self.template is not None:
            check_prompt(self.template, "The template")
            if not self.template.strip():
                raise OnesenseError("The template is empty.")


def needed_parts(
    declared: Iterable[str], clarifier: Clarifier | None, cases: Sequence[Case]
) -> set[str]:
    """The parts of a `RewriteSpec` that decide the prompts of a strategy with these `NEEDS`."""
    needs = set(declared)
    if "clarifier" in needs and clarifier and clarifier.source != "readings":
        needs |= {"user_model", "lm"} if clarifier.source == "few-shot" else {"user_model"}
    foreign = [case for case in cases if case.language != "en"]
    if any("expansion" in needs or not case.translation for case in foreign):
        needs.add("translator")
    return needs


def resolve_rewriting(
    asked: Rewriting,
    spec: RewriteSpec,
    declared: Iterable[str],
    cases: Sequence[Case],
    runtime: Runtime | None = None,
) -> RewriteSpec:
    clarifier = resolve_clarifier(asked, spec.clarifier)
    needs = needed_parts(declared, clarifier, cases)
    return resolve_parts(asked, spec, needs, runtime)


def resolve_parts(
    asked: Rewriting, spec: RewriteSpec, needs: set[str], runtime: Runtime | None = None
) -> RewriteSpec:
    """With a `runtime`, a new model takes the precision that suits its device."""
    if asked.lm_url and not (asked.lm or spec.lm):
        raise OnesenseError("--lm-url needs --lm, the model's name on that server.")
    own_expansion = Expansion.from_template(asked.template) if asked.template else None
    parts: dict[str, Any] = {
        "expansion": own_expansion or spec.expansion or Expansion(),
        "clarifier": resolve_clarifier(asked, spec.clarifier),
        "merging": spec.merging or MERGING,
    }
    parts |= {part: _weights(part, asked, spec, runtime) for part in needs & _DEFAULT_MODELS.keys()}
    return replace(spec, **{part: parts[part] for part in needs})


def resolve_clarifier(asked: Rewriting, stored: Clarifier | None) -> Clarifier:
    if stored and asked.clarifier not in (None, stored.source):
        stored = None
    implied: Source = "few-shot" if asked.shots else "detector" if asked.mode else "readings"
    source = asked.clarifier or (stored.source if stored and not asked.shots else implied)
    if source != "few-shot" and asked.shots:
        raise OnesenseError("--shots goes with --clarifier few-shot.")
    if source == "readings":
        if asked.mode not in (None, "setups"):
            raise OnesenseError(f"--mode {asked.mode} needs --clarifier detector or few-shot.")
        return Clarifier()
    mode = asked.mode or (stored.mode if stored else "question")
    if source == "detector":
        return Clarifier(source, mode)
    kept = stored.shots if stored and not asked.shots else ()
    return Clarifier(source, mode, kept or read_shots(asked.shots, mode))


def _weights(part: str, asked: Rewriting, spec: RewriteSpec, runtime: Runtime | None) -> Weights:
    name, stored = getattr(asked, part), getattr(spec, part)
    if part == "translator" and name == "lm":
        return _weights("lm", asked, spec, runtime)
    url, quantize = (asked.lm_url, asked.lm_quantize) if part == "lm" else (None, None)
    fields, precision = (asked.lm_fields, asked.lm_precision) if part == "lm" else (None, None)
    if stored and not (name or url or quantize or fields or precision):
        return stored
    try:
        name = name or (stored.name if stored else _DEFAULT_MODELS[part])
        weights = pin(name, stored, quantize=quantize, url=url, fields=fields)
        return with_precision(weights, stored, precision, runtime)
    except ModelUnavailableError as error:
        flag = part.replace("_", "-")
        raise ModelUnavailableError(f"{error}\nName another with --{flag}.") from error
