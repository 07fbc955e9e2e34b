"""Recording a pycma run."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from evodb.core.arrays import Floats
from evodb.recorders.adapter import Adapter, Hook, Save, StepsOfAll, require_kind, steps_function

_NOT_SETTINGS = ("verb", "seed", "ftarget", "maxfevals", "maxiter", "timeout", "signals_filename")


class CmaRecorder(Adapter):
    """Records each `tell` of a `cma.CMAEvolutionStrategy`, with the step size as `sigma`.

        with evodb.CmaRecorder(es, "rosenbrock"):
            es.optimize(cma.ff.rosen)

    pycma minimises, so fitness is the negated loss. Its option `ftarget` is the threshold. The
    samples come from a distribution, and have no parents. One that breaks a constraint is invalid,
    and has the metric `violation`. With `cma.fmin2(f, es, None)`, the run also holds the restarts,
    and each evaluation of the mean as a generation of its own.

    `steps` returns the simulated steps of each solution that is being told. `save` returns the
    state to resume from, given the strategy. `options` are those of `Recorder`.
    """

    def __init__(
        self,
        strategy: Any,
        task: str,
        *,
        steps: StepsOfAll | None = None,
        save: Save | None = None,
        **options: Any,
    ) -> None:
        require_kind(strategy, "opts", "a cma.CMAEvolutionStrategy")
        self._steps = steps_function(steps, "each solution")
        self._inside = False  # a call of pycma's that is already being recorded
        self._constrained = False
        given = {key: strategy.opts[key] for key in _chosen(strategy) if key in strategy.opts}
        settings = {key: value for key, value in given.items() if not key.startswith(_NOT_SETTINGS)}
        target, seed = strategy.opts["ftarget"], dict(strategy.inopts or {}).get("seed")
        found = {
            "algo": "pycma",
            "task": task,
            "minimise": True,
            "threshold": target if isinstance(target, Real) and math.isfinite(target) else None,
            "seed": seed if isinstance(seed, Integral) and seed else None,  # 0 takes the time
            "settings": {**settings, "sigma0": strategy.sigma0, "popsize": strategy.popsize},
            "task_settings": {"dimension": strategy.N_pheno},
            "continues": strategy.countiter > 0,
        }
        super().__init__(strategy, save, found, options)

    def _follow(self, subject: Any, own_state: Any) -> None:
        from cma import CMAEvolutionStrategy  # type: ignore[import-untyped]

        self._accounted = subject.countevals  # pycma's count, if all its evaluations are trials
        self._hooks.append(Hook(CMAEvolutionStrategy, "__init__", self._create))
        self._hook_strategy(subject)

    def _hook_strategy(self, strategy: Any) -> None:
        self._strategy = strategy
        tell = "tell2" if hasattr(strategy, "tell2") else "tell"  # `tell` calls `tell2`
        self._hooks.append(Hook(strategy, tell, self._tell))
        self._hooks.append(Hook(strategy.best, "update", self._update_best))

    def _create(
        self, _: Any, create: Callable[..., None], new: Any, *given: Any, **keywords: Any
    ) -> None:
        """`fmin2` restarts by making a new strategy from the very options of the last."""
        create(new, *given, **keywords)
        is_in_fmin = hasattr(self._strategy, "noise_handler")  # only `fmin2` sets it
        if is_in_fmin and new.inopts is self._strategy.opts:
            self._hook_strategy(new)

    def _tell(
        self,
        strategy: Any,
        tell: Callable[..., Any],
        solutions: Any,
        function_values: Any,
        *rest: Any,
        **keywords: Any,
    ) -> Any:
        self._require_attached()
        # pycma may change both in place.
        told, losses, sigma = np.array(solutions), list(function_values), strategy.sigma
        by_position = rest and hasattr(strategy, "tell2")
        constraints = rest[0] if by_position else keywords.get("constraints_values")
        result = self._call(tell, solutions, function_values, *rest, **keywords)
        metrics = None
        if constraints is not None:
            self._constrained, metrics = True, {"violation": _violations(constraints)}
            pairs = zip(losses, metrics["violation"], strict=True)
            losses = [loss if violation == 0 else math.nan for loss, violation in pairs]
        state = self._state_of(strategy)
        self._recorder.log(sigma=sigma)  # before its generation, so that they are committed as one
        self._recorder.tell(told, losses, steps=self._steps(), metrics=metrics, state=state)
        self._accounted += len(told)
        return result

    def _update_best(self, _: Any, update: Callable[..., Any], *given: Any, **keywords: Any) -> Any:
        """Outside `tell`, `fmin2` gives it the mean, which is often the best solution of all."""
        if not self._inside and len(given) >= 3:
            self._require_attached()
            means, _archive, losses = given[:3]
            # pycma doesn't check the mean's constraints.
            self._recorder.tell(means, [math.nan] if self._constrained else losses, operator="mean")
            self._accounted += len(means)
        return self._call(update, *given, **keywords)

    def _call(self, method: Callable[..., Any], *given: Any, **keywords: Any) -> Any:
        was_inside, self._inside = self._inside, True
        try:
            return method(*given, **keywords)
        finally:
            self._inside = was_inside

    def _finish(self) -> None:
        untold = self._strategy.countevals - self._accounted
        if untold > 0:
            self._warn(
                f"lacks {untold:,} evaluations that pycma counted but wasn't told, such as those "
                "of a noise handler. Count them in `steps=`, and compare by steps."
            )


def _violations(constraints: Any) -> Floats:
    """How far each solution's constraint values lie above 0, in sum."""
    return np.array([np.maximum(each, 0.0).sum() for each in constraints])


def _chosen(strategy: Any) -> list[str]:
    """The full names of the options that the user gave, which pycma lets be shortened."""
    defaults = type(strategy.opts).defaults()
    given = {
        strategy.opts.corrected_key(key): value for key, value in (strategy.inopts or {}).items()
    }
    return [key for key, value in given.items() if str(value) != str(defaults.get(key))]
