"""Turns what a signed-in person did into the HTML that they see next."""

import logging
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ValidationError

from onesense.core.errors import OnesenseError
from onesense.core.pictures import data_url, read_picture
from onesense.labels import people
from onesense.labels.aggregation import SEPARATOR
from onesense.labels.database import transaction
from onesense.labels.dispatcher import Dispatcher, Screen
from onesense.labels.organiser import Organiser
from onesense.labels.progress import annotators_table, moment, progress_lines
from onesense.labels.tasks import NONE
from onesense.reports.rendering.templating import render_template

logger = logging.getLogger(__name__)
_LONGEST_SIDE = 1024


class _Step(BaseModel):
    action: str = "show"
    token: str = ""
    ticked: list[str] = []


class Pages:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self.organiser = dispatcher, Organiser(dispatcher.study)

    def act(self, name: str, sent: object) -> str | None:
        """None where the screen stays as it is, with what is ticked on it."""
        try:
            step = _Step.model_validate(sent)
            if self._manage(name, step):
                return None
            return self._page(name, self._next(name, step))
        except ValidationError:
            problem = "That answer could not be read. Please give it again."
        except OnesenseError as error:
            problem = str(error)
        return self._page(name, self._next(name, _Step()), problem)

    def account(self, typed: str | None) -> str:
        """The stored name of whoever signed in as `typed`."""
        with transaction(self._dispatcher.study.folder, write=False) as db:
            name = people.known_as(db, str(typed))
        self.organiser.signed_in(name)
        return name

    def progress(self, name: str) -> str:
        if not self.organiser.is_named(name):
            return ""
        state = self.organiser.progress(name)
        return self._render(
            "progress",
            state=state,
            lines=progress_lines(state),
            table=annotators_table(state),
            passwords=self.organiser.unused_passwords(name),
            task_of=self._dispatcher.study.task,
        )

    def invite(self, name: str, annotator: str) -> str:
        """Nothing, or what is wrong. The password is shown with the progress."""
        try:
            self.organiser.invite(name, annotator.strip())
        except OnesenseError as error:
            return self._render("problem", problem=str(error))
        return ""

    def _next(self, name: str, step: _Step) -> Screen:
        """What each role may do. Anything else shows its usual screen."""
        dispatcher, organiser = self._dispatcher, self.organiser
        token, ticked = step.token, step.ticked
        if not organiser.is_named(name):
            actions: dict[str, Callable[[], Screen]] = {
                "answer": lambda: dispatcher.answer(name, token, ticked),
                "confirm": lambda: dispatcher.confirm_age(name),
                "undo": lambda: dispatcher.undo(name),
            }
            return actions.get(step.action, lambda: dispatcher.screen(name))()
        actions = {
            "answer": lambda: organiser.answer_gold(name, token, ticked),
            "skip": lambda: organiser.skip_gold(name, token),
            "undo": lambda: organiser.review_gold(name),
            "review": lambda: organiser.review_gold(name, token),
            "remove": lambda: organiser.remove_gold(name, token),
            "disputes": lambda: organiser.dispute_screen(name, token),
            "settle": lambda: organiser.settle(name, token, ticked),
            "undo_ruling": lambda: organiser.undo_ruling(name, token),
            "undo_last_ruling": lambda: organiser.undo_ruling(name),
        }
        return actions.get(step.action, lambda: organiser.gold_screen(name))()

    def _manage(self, name: str, step: _Step) -> bool:
        match step.action:
            case "block":
                self.organiser.block(name, step.token)
            case "unblock":
                self.organiser.unblock(name, step.token)
            case "reset":
                self.organiser.invite(name, step.token, reset=True)
            case _:
                return False
        return True

    def _page(self, name: str, screen: Screen, problem: str = "") -> str:
        image = None
        while screen.task and image is None:
            try:
                # Encoded anew and inlined, since a file's path and metadata name its model.
                picture = read_picture(self._dispatcher.study.run.file(screen.task.path))
                picture.info.clear()
                image = data_url(picture, _LONGEST_SIDE)
            except OnesenseError as error:
                logger.warning("Left out of the queue: %s", error)
                self._dispatcher.withdraw(screen.task)
                screen = self._next(name, _Step())
        return self._render("screen", name=name, screen=screen, image=image, problem=problem)

    def _render(self, template: str, **values: Any) -> str:
        return render_template(
            f"apps/annotate/templates/{template}.html",
            moment=moment,
            NONE=NONE,
            SEPARATOR=SEPARATOR,
            **values,
        )
