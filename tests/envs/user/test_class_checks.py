"""What users' `Task` and `Algorithm` classes hand over is read right, or refused with the cause."""

import math

import msgspec
import numpy as np
import pytest

import evodb
from evodb.errors import RunFailed

PUSH = evodb.Continuous(0.5, 1.0)


class Push(evodb.Task, frozen=True, kw_only=True):
    def problem(self):
        return evodb.Problem(input_scale=(1.0,), actions=(PUSH,), horizon=1)

    def evaluate(self, networks, seed):
        each = (evodb.Controller(networks.part(n, n + 1)) for n in range(networks.size))
        fitness = np.array([network([1.0])[0] for network in each])
        yield evodb.Results(fitness, fitness[:, None], np.ones(networks.size, int), fitness > 2)


def push_with(**methods):
    return msgspec.defstruct("Changed", [], bases=(Push,), namespace=methods, kw_only=True)


def giving(change):
    return push_with(evaluate=lambda *given: map(change, Push.evaluate(*given)))


def acting(*actions):
    return push_with(problem=lambda _: evodb.Problem(input_scale=[1], actions=actions, horizon=1))


def guessing(**fields):
    class Guessing(evodb.Algorithm, frozen=True, kw_only=True):
        def encoding(self, problem):
            return evodb.Mlp(**{"input_scale": problem.input_scale, "actions": [PUSH], **fields})

        def step(self, generation):
            size = self.encoding(generation.problem).size
            born = generation.bear(generation.rng.normal(size=(4, size)), "random")
            fitness = generation.evaluate(generation.form(born.ids[:, None], "solo"))
            return evodb.Selection(born.ids, fitness, fitness > 0)

    return Guessing


MISTAKES = {
    "`solved` must be true or false": ("cne", giving(lambda r: r._replace(solved=r.fitness))),
    "`steps` can't be -1": ("cne", giving(lambda r: r._replace(steps=-r.steps))),
    "`seconds` must be one number": ("cne", giving(lambda r: r._replace(seconds=r.fitness))),
    "must return None, or a reason": ("cne", push_with(verify=lambda _: True)),
    "evodb.SolutionRule, not 0.5": ("cne", push_with(solution_rule=lambda _: 0.5)),
    "finite centre and span": ("cne", acting(evodb.Continuous(0, math.inf))),
    "one option or more": ("cne", acting(PUSH, evodb.Choice(0))),
    r"write Button\(\)": ("cne", acting(evodb.Button)),
    "sigmoid.*activation": (guessing(activation="sigmoid"), Push),
    "Mlp a wrong value.*hidden": (guessing(hidden=3), Push),
    r"of \(1, 1, 0\).* has \(1, 3, 0\)": (guessing(actions=(evodb.Choice(3),)), Push),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named_before_any_write(db, words):
    with pytest.raises(evodb.BadInput, match=words):
        evodb.run(*MISTAKES[words], budget=8)
    assert not db.exists()


def test_unseen_returns_of_a_wrong_form_are_named(db):
    with pytest.raises(RunFailed, match=r"unseen\(\) must return a dict"):
        evodb.run(guessing(), push_with(unseen=lambda *_: {"far": 1.5}), budget=4)


def test_an_encoding_of_lists_arrays_and_a_flag_resumes(db):
    algo = guessing(hidden=[3], bias=True, input_scale=np.ones(1))
    whole, part = (evodb.run(algo, Push, seed=1, budget=budget) for budget in (12, 6))
    assert evodb.resume(part.run, budget=12).digest == whole.digest


class InPlace(evodb.Task, frozen=True, kw_only=True):
    def problem(self):
        return evodb.Problem(parameters=np.zeros(2), horizon=1, noisy=True)

    def evaluate(self, vectors, seed):
        errors = vectors.values
        errors -= 3
        fitness = -np.square(errors).sum(axis=1)
        yield evodb.Results(fitness, fitness[:, None], np.ones(vectors.size), fitness > 0)


def test_a_task_may_change_its_vectors_in_place(db):
    run = evodb.run("cne", InPlace, seed=1, budget=100, settings={"algo.population": 10})
    assert run.unrepeatable is None
    true_fitness = -np.square(evodb.parameters(run.run) - 3).sum()
    assert run.validated_fitness == pytest.approx(true_fitness)
