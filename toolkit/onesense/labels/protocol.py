"""The rules of a human evaluation. The defaults are the two papers'."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from onesense.core.errors import OnesenseError, unknown

METHODS = ("overlap", "majority", "dawid-skene")


def _rule(default: Any, about: str, *, least: float = 0, most: float = 1_000_000) -> Any:
    return field(default=default, metadata={"about": about, "range": (least, most)})


def _choice(choices: tuple[str, ...], about: str) -> Any:
    return field(default=choices[0], metadata={"about": about, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Protocol:
    minimum_age: int = _rule(18, "the age that annotators confirm; 0 asks nothing")
    training_tasks: int = _rule(5, "tasks with feedback")
    training_pass: float = _rule(0.5, "training is passed above this share right", most=0.99)
    exam_tasks: int = _rule(21, "tasks without feedback")
    exam_pass: int = _rule(18, "right answers that pass the exam")
    honeypot_share: float = _rule(0.1, "the chance that a task is a hidden check", most=0.9)
    min_seconds: float = _rule(1.0, "a faster answer is dropped and blocks its annotator")
    block_days: float = _rule(14.0, "the length of that block", most=36_500)
    daily_limit: int = _rule(200, "tasks for one annotator in a UTC day", least=1)
    method: str = _choice(METHODS, "how answers become a label")
    min_overlap: int = _rule(3, "the fewest answers for an image's senses", least=1)
    max_overlap: int = _rule(9, "the most answers for an image's senses", least=1)
    agreement: float = _rule(0.7, "the share of equal answers that settles them", most=1)
    late_overlap: int = _rule(8, "from this many answers, the late agreement is enough", least=1)
    late_agreement: float = _rule(0.6, "the share that settles them from then on", most=1)
    question_overlap: int = _rule(3, "answers to a yes/no question; the majority wins", least=1)
    queue: str = _choice(("audit", "all"), "with an audit: only its images, or then the rest")

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if choices := rule.metadata.get("choices"):
                if value not in choices:
                    raise unknown(rule.name, value, choices)
                continue
            least, most = rule.metadata["range"]
            if math.isnan(value) or not least <= value <= most:
                raise OnesenseError(f"{flag(rule.name)} must be from {least} to {most:,}.")
        for lower, upper in (("exam_pass", "exam_tasks"), ("min_overlap", "max_overlap")):
            if getattr(self, lower) > getattr(self, upper):
                raise OnesenseError(
                    f"{flag(lower)} ({getattr(self, lower)}) cannot be above"
                    f" {flag(upper)} ({getattr(self, upper)}). Set both."
                )

    @property
    def gold_needed(self) -> int:
        """Training gives its answers away, so the exam and the honeypots need their own."""
        return self.training_tasks + self.exam_tasks + (self.honeypot_share > 0)

    def agreement_at(self, answers: int) -> float:
        if answers >= self.late_overlap:
            return min(self.agreement, self.late_agreement)
        return self.agreement


def flag(rule: str) -> str:
    return f"--{rule.replace('_', '-')}"
