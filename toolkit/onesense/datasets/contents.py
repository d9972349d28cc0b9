"""What a build wrote: the facts that its card states."""

from collections import Counter
from dataclasses import dataclass, field

from onesense.datasets.schema import ImageRow, MethodRow, Settings, Withheld


@dataclass
class ModelContents:
    configuration: str
    settings: Settings | None = None
    control: bool = False
    withheld: int = 0
    rows: Counter[tuple[str, str]] = field(default_factory=Counter)

    def count(self, row: ImageRow) -> None:
        self.settings, self.control = row.settings, row.control
        self.withheld += row.withheld is not None
        self.rows[row.benchmark, row.strategy] += 1


@dataclass
class Contents:
    """`rows` counts each configuration's rows. The first is the one that loads by default."""

    rows: dict[str, int] = field(default_factory=dict)
    versions: set[tuple[str, str]] = field(default_factory=set)
    has_tab_prompts: bool = False
    models: dict[str, ModelContents] = field(default_factory=dict)
    methods: list[MethodRow] = field(default_factory=list)
    scored: Counter[str] = field(default_factory=Counter)
    unscored: Counter[str] = field(default_factory=Counter)
    withheld: Counter[Withheld] = field(default_factory=Counter)
    failed: int = 0
    pending: int = 0
    # Of preference pairs: how many each split has, by word, and the judges that decide.
    pairs: dict[str, Counter[str]] = field(default_factory=dict)
    deciding_judges: list[str] = field(default_factory=list)

    def count(self, row: ImageRow) -> None:
        self.models[row.model].count(row)
        self.scored.update({score.judge for score in row.scores})
        self.unscored.update(row.unscored)
        if row.withheld:
            self.withheld[row.withheld] += 1
