"""The homonym paper's judge: reasoned samples vote on whether an image is a duplicate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from PIL import Image
from pydantic import Field

from onesense.core.nouns import DUPLICATE, Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.judges._vote_prompts import FOLLOW_UP, TEMPLATES, list_senses, read_vote
from onesense.models.language import (
    Conversation,
    Discussion,
    Reply,
    Sampling,
    VisionModel,
    load_vision_model,
)
from onesense.models.weights import Weights

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
_FOLLOW_UP_TOKENS = 8


@dataclass(frozen=True)
class Settings:
    threshold: float = 1.0
    samples: Annotated[int, Field(ge=1, le=100)] = 10
    prompt: Literal["one-stage", "multi-stage"] = "multi-stage"
    senses: Literal["p1", "p2", "p3"] = "p3"
    temperature: Annotated[float, Field(ge=0)] = 0.2
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.9
    max_tokens: Annotated[int, Field(ge=1)] = 2048
    image_side: Annotated[int, Field(ge=16)] = 512
    templates: dict[str, str] = field(default_factory=TEMPLATES.copy)
    # Asked of a sample that ends without a verdict, as a small model's always do. Empty is off.
    follow_up: str = FOLLOW_UP
    # Stop sampling once no further vote could change the decision.
    verdict_only: bool = False


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "VoteJudge":
    return VoteJudge(load_vision_model(weights, runtime, settings.image_side), settings)


def rescore(raw: Mapping[str, Any], settings: Settings) -> Assessment:
    """Count stored replies. The image is unscored where the missing votes could decide it."""
    votes = _votes(raw)
    yes, no, cut_short = votes.count(True), votes.count(False), len(votes) < settings.samples
    if not yes + no or _least_to_decide(votes, settings):
        missing = f"{settings.samples - yes - no} of {settings.samples} votes"
        cause = f"{missing} are unreadable{' or were never asked for' * cut_short}"
        return Assessment(raw=dict(raw), error=cause)
    return Assessment({DUPLICATE: yes / (yes + no)}, dict(raw), cut_short=cut_short)


def _votes(raw: Mapping[str, Any]) -> list[bool | None]:
    samples = zip(raw["replies"], raw["finished"], raw["follow_ups"], strict=True)
    return [read_vote(Reply(text, bool(ended)), follow_up) for text, ended, follow_up in samples]


def _least_to_decide(votes: Sequence[bool | None], settings: Settings) -> int:
    """The fewest further votes that could settle the decision; 0 where it is settled."""
    total = settings.samples
    needed = next(count for count in range(total + 1) if count / total >= settings.threshold)
    return max(0, min(needed - votes.count(True), total - needed + 1 - votes.count(False)))


class VoteJudge:
    def __init__(self, model: VisionModel, settings: Settings) -> None:
        self._model, self._settings = model, settings

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        senses = [reading for reading in case.readings if reading.kind == "lexical"]
        if len({sense.group for sense in senses}) != 1:
            refusal = Assessment(error="votes need a prompt with exactly one homonym")
            return [refusal] * len(pictures)
        request = self._settings.templates[self._settings.prompt].format(
            prompt=case.translation or case.text, senses=list_senses(senses, self._settings.senses)
        )
        discussion = self._model.discuss(pictures, request)
        raws: list[dict[str, Any]] = [
            {"replies": [], "finished": [], "follow_ups": []} for _ in pictures
        ]
        # A round holds the samples of every open picture, since few rows take as long as many.
        while conversations := [
            Conversation(picture, seed)
            for picture, raw in enumerate(raws)
            for seed in self._next_seeds(_votes(raw))
        ]:
            for conversation, reply, follow_up in self._samples(discussion, conversations):
                raws[conversation.picture]["replies"].append(reply.text)
                raws[conversation.picture]["finished"].append(float(reply.finished))
                raws[conversation.picture]["follow_ups"].append(follow_up)
        return [rescore(raw, self._settings) for raw in raws]

    def _next_seeds(self, votes: Sequence[bool | None]) -> range:
        unasked = range(len(votes), self._settings.samples)
        if not self._settings.verdict_only:
            return unasked
        least = _least_to_decide(votes, self._settings)
        # Rounds double in size, since an image that is still open will likely need every vote.
        return unasked[: least and max(least, len(votes))]

    def _samples(
        self, discussion: Discussion, conversations: list[Conversation]
    ) -> list[tuple[Conversation, Reply, str]]:
        settings = self._settings
        sampling = Sampling(settings.temperature, settings.top_p, settings.max_tokens)
        replies = dict(zip(conversations, discussion(conversations, sampling), strict=True))
        # A reply that was cut off or is empty stays unreadable, whatever would follow it.
        open_ended = {
            conversation: replace(conversation, turns=(reply.text, settings.follow_up))
            for conversation, reply in replies.items()
            if settings.follow_up and read_vote(reply) is None and read_vote(reply, "yes")
        }
        brief = Sampling(settings.temperature, settings.top_p, _FOLLOW_UP_TOKENS)
        answers = discussion(list(open_ended.values()), brief)
        follow_ups = {
            conversation: answer.text
            for conversation, answer in zip(open_ended, answers, strict=True)
        }
        return [
            (conversation, reply, follow_ups.get(conversation, ""))
            for conversation, reply in replies.items()
        ]
