"""Turning several people's answers to a task into one label."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onesense.core import limits
from onesense.labels.protocol import Protocol

NOT_AGGREGATED, PENDING = "not_aggregated", "pending"
# Pending, with as many answers as would have settled it had they agreed.
DISPUTED = "pending, as the annotators disagree"
SEPARATOR = "|"
# Dawid-Skene holds a number for every answer and distinct label, several times over.
_DAWID_SKENE_CELLS = 50_000_000
_TIE = 1e-9


class Answer(NamedTuple):
    worker: str
    task: str
    label: str


def join_senses(senses: Iterable[str]) -> str:
    """One spelling for a set of senses, so that equal sets are equal labels."""
    return SEPARATOR.join(sorted(set(senses)))


def aggregate(answers: Iterable[Answer], protocol: Protocol) -> dict[str, str]:
    """Each task's label by the protocol's method. `answers` are in the order they were given."""
    if protocol.method == "dawid-skene":
        return _dawid_skene(first_answers(answers))
    return {
        task: by_overlap(labels, protocol) if protocol.method == "overlap" else by_majority(labels)
        for task, labels in labels_by_task(answers).items()
    }


def first_answers(answers: Iterable[Answer]) -> list[Answer]:
    """A person who answers a task again is no second opinion."""
    first: dict[tuple[str, str], Answer] = {}
    for answer in answers:
        first.setdefault((answer.worker, answer.task), answer)
    return list(first.values())


def labels_by_task(answers: Iterable[Answer]) -> dict[str, list[str]]:
    """Each person's first."""
    grouped = defaultdict(list)
    for answer in first_answers(answers):
        grouped[answer.task].append(answer.label)
    return dict(grouped)


def by_overlap(labels: Sequence[str], protocol: Protocol) -> str:
    """Replays the answers: the label is settled where the rule would have stopped asking."""
    for count in range(protocol.min_overlap, min(len(labels), protocol.max_overlap) + 1):
        leader = by_majority(labels[:count])
        share = labels[:count].count(leader) / count
        if leader != NOT_AGGREGATED and share >= protocol.agreement_at(count):
            return leader
    return NOT_AGGREGATED if len(labels) >= protocol.max_overlap else PENDING


def by_majority(labels: Sequence[str]) -> str:
    """The commonest label. A tie is left undecided, because any pick would bias a rate."""
    (leader, votes), *others = Counter(labels).most_common(2)
    return NOT_AGGREGATED if others and others[0][1] == votes else leader


def _dawid_skene(answers: Sequence[Answer]) -> dict[str, str]:
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    cells = len(answers) * len({answer.label for answer in answers})
    what = "Too much for dawid-skene at once (answers times distinct labels)"
    limits.check_limit(what, cells, _DAWID_SKENE_CELLS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Its use of pandas is nothing a user can put right.
        fitted = DawidSkene().fit_predict_proba(pd.DataFrame(answers, columns=Answer._fields))
    labels = {}
    for task, given in labels_by_task(answers).items():
        # Labels are pooled over words, so one that nobody gave here may be another word's sense.
        chances = {label: fitted.at[task, label] for label in set(given)}
        best = [label for label in chances if chances[label] >= max(chances.values()) * (1 - _TIE)]
        labels[task] = best[0] if len(best) == 1 else NOT_AGGREGATED
    return labels
