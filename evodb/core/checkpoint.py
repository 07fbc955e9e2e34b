"""All that the runner needs to carry a run on. It is read from the log, never stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from evodb.core.config import Config
from evodb.core.events import Started
from evodb.core.networks import Networks
from evodb.core.normalisation import InputStatistics
from evodb.core.population import Blueprints, Population
from evodb.core.rows import STREAMS, Rows, Stream
from evodb.core.validation import ValidationState


class Expressed(NamedTuple):
    """One blueprint with its network, which stays usable after its members have died."""

    blueprint: Blueprints
    network: Networks


@dataclass(slots=True)
class Checkpoint:
    """The state after the last closed generation, and the rows logged since.

    totals: the length of each stream at that close.
    began: how many trials came before the latest restart.
    candidates: those of `validation`, by blueprint id.
    rescore: a fork has just changed the task, so the survivors must be tried again.
    inputs: None if the task normalises none.
    episodes: what the choice of the number of episodes has measured.
    horizon: the length of short episodes, and the steps that have led to it.
    steps, seconds: what the run has spent, with the rows in `logged`.
    metric_names: of all the metrics that the run has.
    """

    config: Config
    population: Population = field(default_factory=Population)
    totals: dict[Stream, int] = field(default_factory=lambda: dict.fromkeys(STREAMS, 0))
    began: int = 0
    solved_at: int | None = None
    logged: dict[Stream, Rows] = field(default_factory=dict)
    validation: ValidationState = field(default_factory=ValidationState)
    candidates: dict[int, Expressed] = field(default_factory=dict)
    rescore: bool = False
    inputs: InputStatistics | None = None
    episodes: tuple[float, ...] = ()
    horizon: tuple[int, ...] = ()
    steps: int = 0
    seconds: float = 0.0
    metric_names: frozenset[str] = frozenset()

    @classmethod
    def at_start(cls, started: Started) -> "Checkpoint":
        """The state of a run that has only its first event."""
        checkpoint = cls(started.config)
        if started.problem and started.input_moments:
            normalised = started.problem.normalised
            checkpoint.inputs = InputStatistics.starting(normalised, started.input_moments)
            checkpoint.steps = int(started.input_moments[0])
        return checkpoint
