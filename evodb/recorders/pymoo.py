"""Recording a pymoo run."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evodb.recorders.adapter import (
    Adapter,
    Hook,
    Save,
    StepsOfOne,
    chosen_names,
    require_kind,
    steps_function,
)
from evodb.recorders.plain_settings import settings_held_by

# Keys in an individual's `data`. Its origin is its parents' ids and its operator.
_ID, _ORIGIN, _RECORDED = "evodb_id", "evodb_origin", "evodb_x"
_NOT_SETTINGS = frozenset(
    [
        *("callback", "data", "display", "evaluator", "output", "problem", "termination"),
        *("is_initialized", "n_iter", "save_history", "start_time", "verbose"),
        *("active", "flag", "name", "obj", "off", "opt", "pop"),
    ]
)


class PymooRecorder(Adapter):
    """Records a pymoo algorithm, with the parents of each mating and the survivors.

        with evodb.PymooRecorder(problem, algorithm, seed=1):
            minimize(problem, algorithm, ("n_gen", 50), seed=1)

    pymoo minimises, so fitness is the first objective, negated. Several objectives are the metrics
    f1, f2 and so on, unless `names` gives others. A solution that breaks a constraint is invalid,
    and has the metric `violation`. `task` is by default the name of the problem's class.

    `steps` returns the simulated steps of an evaluated individual, which holds all that the problem
    put into `out`. `save` returns the state to resume from, given the algorithm. `options` are
    those of `Recorder`.
    """

    def __init__(
        self,
        problem: Any,
        algorithm: Any,
        task: str | None = None,
        *,
        names: Sequence[str] | None = None,
        steps: StepsOfOne | None = None,
        save: Save | None = None,
        **options: Any,
    ) -> None:
        require_kind(problem, "n_obj", "pymoo's problem first")
        require_kind(algorithm, "advance", "pymoo's algorithm after the problem")
        names = chosen_names(names, [f"f{n + 1}" for n in range(problem.n_obj)], "objectives")
        self._steps_of = steps_function(steps, "an individual")
        self._constrained = problem.has_constraints()
        self._ids: list[int] = []  # of those that were tried since the last generation
        self._steps: list[int] = []
        self._results: list[tuple[Any, float, bool]] = []  # objectives, violation, feasible
        settings = settings_held_by(algorithm, "pymoo", _NOT_SETTINGS)
        found = {
            "algo": settings.pop("class"),
            "task": task or type(problem).__name__,
            "minimise": True,
            "objectives": dict.fromkeys(names, "min") if problem.n_obj > 1 else None,
            "seed": algorithm.seed,
            "settings": settings,
            "task_settings": {"n_var": problem.n_var},
            "continues": algorithm.is_initialized,
        }
        super().__init__(algorithm, save, found, options)

    def _follow(self, subject: Any, own_state: Any) -> None:
        if own_state is None and subject.pop is not None:
            for individual in subject.pop:  # any id is from another run
                individual.data.pop(_ID, None)
        # `minimize` runs a deep copy of the algorithm.
        self._hooks.append(Hook(subject, "advance", self._advance, follows_copies=True))
        self._algorithm = subject  # or the copy of it that last advanced
        self._evaluated: list[Any] = []  # and not yet recorded
        self._hooks.append(Hook(subject.evaluator, "_eval", self._evaluate, follows_copies=True))
        mating = getattr(subject, "mating", None)
        if hasattr(getattr(mating, "crossover", None), "n_offsprings"):
            self._hooks.append(Hook(mating, "crossover", _cross, follows_copies=True))

    def _advance(
        self, algorithm: Any, advance: Callable[..., Any], infills: Any = None, **keywords: Any
    ) -> Any:
        self._require_attached()
        self._algorithm = algorithm
        self._evaluated.extend(infills if isinstance(infills, np.ndarray) else [infills])
        self._bear(algorithm)
        before = algorithm.n_iter
        result = advance(infills, **keywords)
        self._bear(algorithm)
        if self._ids and algorithm.n_iter != before:  # some advance an individual at a time
            self._score(algorithm, self._state_of(algorithm))
        return result

    def _finish(self) -> None:
        """A loop that counts evaluations may stop within a generation."""
        if self._ids:
            self._score(self._algorithm, None)

    def _evaluate(
        self,
        _: Any,
        evaluate: Callable[..., Any],
        problem: Any,
        pop: Any,
        wanted: Sequence[str],
        **keywords: Any,
    ) -> Any:
        """Some algorithms, such as D-NSGA-II, evaluate individuals that `advance` never gets."""
        result = evaluate(problem, pop, wanted, **keywords)
        if "F" in wanted:
            for each in filter(self._is_recorded, pop):
                each.data[_ORIGIN] = [each.data.get(_ID, 0)], "other"  # evaluated again
                del each.data[_RECORDED]
            self._evaluated.extend(pop)
        return result

    def _is_recorded(self, individual: Any) -> bool:
        run, genome = individual.data.get(_RECORDED, (None, None))
        return run == self.run.uid and genome is individual.X

    def _bear(self, algorithm: Any) -> None:
        given, self._evaluated = {id(each): each for each in self._evaluated}.values(), []
        # pymoo doesn't evaluate an individual that comes a second time.
        infills = [each for each in given if each is not None and not self._is_recorded(each)]
        if not infills:
            return
        parents, operator = map(list, zip(*_origins_of(algorithm, infills), strict=True))
        genomes, steps = [each.X for each in infills], list(map(self._steps_of, infills))
        ids = self._recorder.bear(genomes, parents=parents, operator=operator).tolist()
        for individual, number in zip(infills, ids, strict=True):
            individual.data[_ID], individual.data[_RECORDED] = number, (self.run.uid, individual.X)
            self._results.append(self._result_of(individual))
        self._ids += ids
        self._steps += steps

    def _result_of(self, individual: Any) -> tuple[Any, float, bool]:
        if not self._constrained:
            return np.array(individual.F), 0.0, True
        return np.array(individual.F), individual.CV[0], individual.FEAS[0]

    def _score(self, algorithm: Any, state: object) -> None:
        ids, steps, results = self._ids, self._steps, self._results
        self._ids, self._steps, self._results = [], [], []
        objectives, violations, feasible = map(np.array, zip(*results, strict=True))
        alive = {each.data[_ID]: each for each in algorithm.pop if _ID in each.data}
        earlier = {number: self._result_of(alive[number]) for number in sorted(alive.keys() - ids)}
        self._recorder.score(
            ids,
            np.where(feasible[:, np.newaxis], objectives, np.nan),
            survived=[number in alive for number in ids],
            kept={number: f[0] if valid else np.nan for number, (f, _, valid) in earlier.items()},
            steps=steps,
            metrics={"violation": violations} if self._constrained else None,
            state=state,
        )


def _origins_of(algorithm: Any, infills: list[Any]) -> Iterator[tuple[list[int], str]]:
    """Each individual's parents and operator."""
    from pymoo.algorithms.soo.nonconvex.de import DE

    for each in infills:
        origin = each.data.pop(_ORIGIN, None)
        if not algorithm.is_initialized:
            yield [], "initial"
        elif origin is None and isinstance(algorithm, DE) and "index" in each.data:
            yield [algorithm.pop[each.data["index"]].data.get(_ID, 0)], "differential"
        else:
            yield origin or ([], "sample")


def _cross(
    _: Any,
    cross: Callable[..., Any],
    problem: Any,
    pop: Any,
    parents: Any = None,
    *rest: Any,
    **keywords: Any,
) -> Any:
    """The offspring come as the first of each mating, then the second of each, and so on."""
    offspring = cross(problem, pop, parents, *rest, **keywords)
    matings = pop if parents is None else [pop[mating] for mating in parents]
    ids = [list(dict.fromkeys(each.data.get(_ID, 0) for each in mating))[:2] for mating in matings]
    for place, child in enumerate(offspring):
        child.data[_ORIGIN] = ids[place % len(ids)], "mating"
    return offspring
