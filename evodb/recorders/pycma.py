"""Recording a pycma run."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from evodb.recorders.adapter import Adapter, Hook, Save, StepsOfAll, require_kind, steps_function

_NOT_SETTINGS = ("verb", "seed", "ftarget", "maxfevals", "maxiter", "timeout", "signals_filename")


class CmaRecorder(Adapter):
    """Records each `tell` of a `cma.CMAEvolutionStrategy`, with the step size as `sigma`.

        with evodb.CmaRecorder(es, "rosenbrock"):
            es.optimize(cma.ff.rosen)

    pycma minimises, so fitness is the negated loss. Its option `ftarget` is the threshold. The
    samples come from a distribution, and have no parents.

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
        self._hooks.append(Hook(subject, "tell", self._tell))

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
        result = tell(solutions, function_values, *rest, **keywords)
        state = self._state_of(strategy)
        self._recorder.log(sigma=sigma)  # before its generation, so that they are committed as one
        self._recorder.tell(told, losses, steps=self._steps(), state=state)
        return result


def _chosen(strategy: Any) -> list[str]:
    """The full names of the options that the user gave, which pycma lets be shortened."""
    defaults = type(strategy.opts).defaults()
    given = {
        strategy.opts.corrected_key(key): value for key, value in (strategy.inopts or {}).items()
    }
    return [key for key, value in given.items() if str(value) != str(defaults.get(key))]
