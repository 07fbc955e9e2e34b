"""Recording a DEAP run."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from evodb.errors import BadInput
from evodb.recorders.adapter import (
    Adapter,
    Hook,
    Save,
    StepsOfOne,
    chosen_names,
    require_kind,
    steps_function,
)

_OPERATORS = {"mate": "crossover", "mutate": "mutation"}


class _Mark(NamedTuple):
    """What an individual is. Its clones share the mark, until they are varied.

    id: 0 from its variation until its trial.
    values: its `fitness.wvalues` at that time. DEAP makes a new tuple at each evaluation.
    """

    run: str
    id: int
    parents: tuple[int, ...]
    operator: str
    values: tuple[float, ...]

    def __deepcopy__(self, memo: object) -> "_Mark":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)  # so that a pool's workers needn't import evodb


class _Trial(NamedTuple):
    mark: _Mark
    objectives: tuple[float, ...]
    steps: int


class DeapRecorder(Adapter):
    """Records a DEAP population, with the parents that `toolbox.mate` and `mutate` are given.

        with evodb.DeapRecorder(toolbox, population, "onemax") as recorder:
            algorithms.eaSimple(population, toolbox, 0.5, 0.2, 40, stats=recorder)

    A loop of your own calls `record(population)` once a generation. Your own `stats` go here. The
    signs of the fitness' weights say what is minimised. Several objectives are the metrics f1, f2
    and so on, unless `names` gives others. A program tree is recorded as its text.

    `steps` returns the simulated steps of an evaluated individual. `save` returns the state to
    resume from, given the population. `options` are those of `Recorder`; give the loop's own
    numbers, such as its rates, as `settings`.
    """

    def __init__(
        self,
        toolbox: Any,
        population: Sequence[Any],
        task: str,
        *,
        names: Sequence[str] | None = None,
        stats: Any = None,
        steps: StepsOfOne | None = None,
        save: Save | None = None,
        **options: Any,
    ) -> None:
        require_kind(toolbox, "register", "DEAP's toolbox first")
        require_kind(population, "__getitem__", "a list of individuals after the toolbox")
        if not len(population):
            raise BadInput("Give the first population, whose fitness tells what is optimised.")
        require_kind(population[0], "fitness", "individuals that have a `fitness`")
        weights = population[0].fitness.weights
        names = chosen_names(names, [f"f{n + 1}" for n in range(len(weights))], "objectives")
        aims = {name: "min" if w < 0 else "max" for name, w in zip(names, weights, strict=True)}
        self._toolbox, self._stats = toolbox, stats
        self._steps_of = steps_function(steps, "an individual")
        self._varied: list[Any] = []
        # Each new trial, by the identity of its `wvalues`, which its mark keeps alive.
        self._tried: dict[int, _Trial] = {}
        found = {
            "algo": "deap",
            "task": task,
            "minimise": weights[0] < 0,
            "objectives": aims if len(aims) > 1 else None,
            "settings": {"population": len(population), **_operators_of(toolbox)},
        }
        super().__init__(population, save, found, options)

    @property
    def fields(self) -> list[str]:
        """What DEAP's algorithms ask of their `stats`, for the columns of the logbook."""
        return list(self._stats.fields) if self._stats else []

    def compile(self, population: Iterable[Any]) -> dict[str, Any]:
        """DEAP's algorithms call this on their `stats` after each generation."""
        self.record(population)
        return dict(self._stats.compile(population)) if self._stats else {}

    def record(self, population: Iterable[Any]) -> None:
        """Record all that were evaluated since the last call, and that `population` survives."""
        self._require_attached()
        varied, self._varied = self._varied, []
        for individual in varied:
            self._identify(individual)
        marked = ((self._identify(each).id, each.fitness) for each in population)
        alive = {
            number: fitness.values[0] for number, fitness in marked if number and fitness.valid
        }
        tried = {trial.mark.id: trial for trial in self._tried.values()}
        self._tried = {}
        if tried:
            self._recorder.score(
                list(tried),
                [trial.objectives for trial in tried.values()],
                steps=[trial.steps for trial in tried.values()],
                survived=[number in alive for number in tried],
                kept={number: value for number, value in alive.items() if number not in tried},
                state=self._state_of(population),
            )

    def _follow(self, subject: Any, own_state: Any) -> None:
        self._uid = self.run.uid
        for individual in subject:
            mark = vars(individual).pop("_evodb", None)
            if mark and own_state is not None:
                individual._evodb = _Mark(*mark)._replace(values=individual.fitness.wvalues)
        for name, operator in _OPERATORS.items():
            if hasattr(self._toolbox, name):
                self._hooks.append(Hook(self._toolbox, name, partial(self._vary, operator)))

    def _vary(
        self, operator: str, _: Any, vary: Callable[..., Any], *arguments: Any, **keywords: Any
    ) -> Any:
        self._require_attached()
        given = [each for each in arguments if hasattr(each, "fitness")]
        marks = list(map(self._identify, given))
        result = vary(*arguments, **keywords)
        returned = [result] if hasattr(result, "fitness") else result or given
        for place, child in enumerate(returned):
            # A child's first parent is the one in its place.
            sources = [*marks[place:], *marks[:place]]
            parents = [
                each for mark in sources for each in ([mark.id] if mark.id else mark.parents)
            ]
            earlier = "" if not sources or sources[0].id else sources[0].operator
            made_by = operator if earlier in ("", "initial") else earlier
            if operator not in made_by:
                made_by = f"{made_by}, {operator}"
            two = tuple(dict.fromkeys(parents))[:2]
            child._evodb = _Mark(self._uid, 0, two, made_by, child.fitness.wvalues)
            self._varied.append(child)
        return result

    def _identify(self, individual: Any) -> _Mark:
        """Its mark. One that has been evaluated since it got the last is recorded as new."""
        found = vars(individual).get("_evodb")
        known = found and found[0] == self._uid
        mark = _Mark(*found) if found and known else _Mark(self._uid, 0, (), "initial", ())
        values = individual.fitness.wvalues
        if not values or values is mark.values:
            return mark
        if id(values) not in self._tried:
            # One that had an id was evaluated again, or changed by something else than the toolbox.
            parents, operator = ((mark.id,), "other") if mark.id else (mark.parents, mark.operator)
            genomes, steps = [_genome_of(individual)], self._steps_of(individual)
            [born] = self._recorder.bear(genomes, parents=[parents], operator=operator).tolist()
            new = _Mark(self._uid, born, parents, operator, values)
            self._tried[id(values)] = _Trial(new, individual.fitness.values, steps)
        individual._evodb = self._tried[id(values)].mark
        return self._tried[id(values)].mark


def _genome_of(individual: Any) -> Any:
    from deap.gp import PrimitiveTree

    if isinstance(individual, PrimitiveTree):
        return str(individual)
    if isinstance(individual, Set):
        return sorted(individual)
    if isinstance(individual, list) and individual and isinstance(individual[0], PrimitiveTree):
        return list(map(str, individual))
    return individual


def _operators_of(toolbox: Any) -> dict[str, Any]:
    """Each operator's function, and those of its arguments that are plain values."""
    settings: dict[str, Any] = {}
    for name in ("select", *_OPERATORS):
        registered = getattr(toolbox, name, None)
        if isinstance(registered, partial):
            settings[name] = getattr(registered.func, "__name__", type(registered.func).__name__)
            for key, value in [*enumerate(registered.args), *registered.keywords.items()]:
                if isinstance(value, bool | int | float | str):
                    settings[f"{name}.{key}"] = value
    return settings
