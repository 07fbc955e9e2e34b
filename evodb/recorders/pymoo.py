"""Recording a pymoo run."""

from collections.abc import Callable, Sequence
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

_ID, _PARENTS, _RECORDED = "evodb_id", "evodb_parents", "evodb_x"  # keys in an individual's `data`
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
        mating = getattr(subject, "mating", None)
        if hasattr(getattr(mating, "crossover", None), "n_offsprings"):
            self._hooks.append(Hook(mating, "crossover", _cross, follows_copies=True))

    def _advance(
        self, algorithm: Any, advance: Callable[..., Any], infills: Any = None, **keywords: Any
    ) -> Any:
        self._require_attached()
        given = infills if isinstance(infills, np.ndarray) else [infills]
        # pymoo doesn't evaluate an individual that comes a second time.
        new = [each for each in given if each is not None and not self._is_recorded(each)]
        if new:
            self._bear(algorithm, new)
        before = algorithm.n_iter
        result = advance(infills, **keywords)
        if self._ids and algorithm.n_iter != before:  # some advance an individual at a time
            self._score(algorithm)
        return result

    def _is_recorded(self, individual: Any) -> bool:
        run, genome = individual.data.get(_RECORDED, (None, None))
        return run == self.run.uid and genome is individual.X

    def _bear(self, algorithm: Any, infills: list[Any]) -> None:
        from pymoo.algorithms.soo.nonconvex.de import DE

        parents: list[list[int]]
        if not algorithm.is_initialized:
            parents, operator = [[] for _ in infills], "initial"
        elif isinstance(algorithm, DE):
            targets = algorithm.pop[[each.get("index") for each in infills]]
            parents, operator = [[each.data.get(_ID, 0)] for each in targets], "differential"
        else:
            parents = [each.data.pop(_PARENTS, []) for each in infills]
            operator = "mating" if any(parents) else "sample"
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

    def _score(self, algorithm: Any) -> None:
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
            state=self._state_of(algorithm),
        )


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
        child.data[_PARENTS] = ids[place % len(ids)]
    return offspring
