"""Small studies with a known truth, and scripted annotators to work in them."""

import random

from onesense.labels import commands, gold
from onesense.labels.dispatcher import DAY, Dispatcher
from onesense.labels.study import Study
from support.fabricated import fabricate, homonym

MODEL = "secret-model"
QUICK_ENTRY = {"minimum_age": 0, "training_tasks": 0, "exam_tasks": 0, "exam_pass": 0}
NO_CHECKS = QUICK_ENTRY | {"honeypot_share": 0}


def truth(word):
    """Each word's images all show the same, so that a script can tell from the question."""
    return (["a"], ["b"], ["a", "b"], ["none"])[int(word[1:]) % 4]


def wrong(word):
    return ["b"] if truth(word) == ["a"] else ["a"]


def small_run(folder, words=8, seeds=4):
    cases = [homonym(f"w{number}") for number in range(words)]
    return fabricate(folder, cases, lambda slot: "a", seeds=range(seeds), model=MODEL)


def write_csv(path, rows, header="worker,task,label"):
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]), encoding="utf-8")
    return path


class Team:
    """A dispatcher with a clock that only the test moves."""

    def __init__(self, folder, *names, golds=0, **rules):
        self.folder, self.now = folder, 20_000.0 * DAY
        self.study = Study(folder)
        with self.study.changing(**rules) as db:
            for key, task in list(self.study.tasks.items())[:golds]:
                gold.set_gold(db, key, task.label(truth(task.case.id)))
        self.passwords = commands.invite(folder, names)
        self.restart()

    def restart(self):
        self.study = Study(self.folder)
        self.study.refresh()
        self.dispatcher = Dispatcher(self.study, lambda: self.now, random.Random(0))

    def answer(self, name, choose=truth, seconds=2):
        screen = self.dispatcher.screen(name)
        self.now += seconds
        return self.dispatcher.answer(name, screen.token, choose(screen.task.case.id))

    def work(self, name, choose=truth):
        """Answers until there is no task, and returns the tasks."""
        tasks = []
        while task := self.dispatcher.screen(name).task:
            tasks.append(task)
            self.answer(name, choose)
        return tasks
