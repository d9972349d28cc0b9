"""Expanding a prompt into one scene with a language model."""

from dataclasses import dataclass, replace

from onesense.core.errors import ItemError
from onesense.core.prompt_syntax import split_prompt
from onesense.detection import Detection, Findings, examine_many
from onesense.models.language import LanguageModel
from onesense.models.messages import Sampling
from onesense.prompts.editing.noun_phrases import has_word
from onesense.prompts.rewording.contradictions import contradiction
from onesense.prompts.rewording.instructed import Instructed, first_acceptable
from onesense.prompts.rewording.scenes import read_scene
from onesense.prompts.rewording.words import added_appearance, lost_much, lost_words, words

_TASK = (
    "You write prompts for an image generator. Turn the user's prompt into one or two short"
    " sentences that describe a single concrete scene. Keep the prompt's own words. Where it"
    " could mean several things, choose one meaning and leave out the others. Do not add a"
    " person's gender, age or skin colour. Reply with the scene alone."
)
_SAMPLING = Sampling(temperature=1.0, top_p=0.9, max_tokens=120)
_COMMANDS = ("negative", "settings", "flag", "network", "wildcard", "keyword")


@dataclass(frozen=True)
class Expansion:
    """How prompts are expanded. The examples use no word of any benchmark."""

    english: Instructed = Instructed(
        _TASK,
        (
            ("kiwi", "A ripe kiwi, cut in half to show its green flesh, lies on a wooden board."),
            (
                "bulb",
                "A glowing bulb hangs from a wire in a dark cellar, lighting the brick walls.",
            ),
            (
                "a fox and a hare running",
                "A fox sits in the snow while a hare is running past it toward the forest.",
            ),
            ("boxer", "A brown boxer with floppy ears waits by the door, a leash in its mouth."),
        ),
        _SAMPLING,
    )
    # Other scripts take more tokens for the same sentence.
    other_languages: Instructed = Instructed(
        f"{_TASK} Write in the language of the user's prompt.",
        (("самовар", "Медный самовар стоит на дачной веранде, рядом дымятся две чашки чая."),),
        Sampling(temperature=1.0, top_p=0.9, max_tokens=240),
    )

    @classmethod
    def from_template(cls, template: str) -> "Expansion":
        """A user's own instruction. Our examples would pull the model away from it."""
        task = replace(cls.other_languages, instruction=template, examples=())
        return cls(task, task)


def expand(
    prompt: str, seed: int, model: LanguageModel, expansion: Expansion, language: str = "en"
) -> str:
    """The prompt with its scene expanded, or ItemError once every attempt has failed."""
    original = read_scene(prompt, language)
    text = original.text
    (read,) = examine_many([text], Detection(detector="rules"))
    found = read if isinstance(read, Findings) else Findings(text)
    leaves_looks_open = len(words(text)) > 1 and any(not a.is_alarm for a in found.ambiguities)

    def check(scene: str) -> None:
        added_syntax = (part.text for part in split_prompt(scene) if part.kind in _COMMANDS)
        if syntax := next(added_syntax, None):
            raise ItemError(f"the reply added {syntax[:40]!r}, which an image tool would act on")
        if cause := contradiction(text, scene):
            raise ItemError(cause)
        if lost_much(text, scene):
            raise ItemError(f"the reply lost the word {lost_words(text, scene)[0]!r}")
        for homonym in found.senses:
            if homonym.worth_judging and not has_word(scene, homonym.span):
                raise ItemError(f"the reply lost the word {homonym.span!r}")
        if len(words(scene)) <= len(words(text)):
            raise ItemError("the reply added nothing")
        if leaves_looks_open and (added := added_appearance(text, scene)):
            raise ItemError(f"the reply chose a person's appearance ({added[0]})")

    task = expansion.english if language == "en" else expansion.other_languages
    replies = task.replies(text, seed, model)
    return original.rewritten(first_acceptable(replies, text, check, "expansion"))
