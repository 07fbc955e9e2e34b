"""A loop of the first release's calls, and one that can be stopped and resumed."""

import math

import numpy as np

import evodb


def released_calls(seed, db=None):
    """A mix of the released calls. The numbers come from no generator, so they never change."""
    numbers = (math.sin(n * n + seed) for n in range(10**6))

    def draw(*shape):
        return np.array([next(numbers) for _ in range(math.prod(shape))]).round(9).reshape(shape)

    with evodb.Recorder("a", "b", minimise=seed % 2, threshold=0.9, db=db) as recorder:
        ids = recorder.tell(draw(3, 4), [0.0, math.nan, -math.inf], steps=[1, 2, 3])
        for _ in range(3):
            ids = recorder.tell(draw(1, 4), draw(1), parents=ids[:1], operator="é", steps=2)
        recorder.tell(draw(2, 2, 2), draw(2), operator=["x", "yz"])
        alive = recorder.bear(draw(5, 4))
        for generation in range(4):
            survived = np.arange(len(alive)) < 3
            tried = alive[::-1] if generation % 2 else alive[1:]
            recorder.score(
                tried, draw(len(tried)), survived=survived[: len(tried)], species=tried % 2
            )
            born = recorder.bear(draw(3, 4), parents=np.column_stack([tried[:3], tried[1:4]]))
            alive = np.concatenate([tried[:3], born])
    return recorder.run


def climb(recorder, generations, every=1, at=lambda generation, moment: None):
    """A hill climber that saves its state in `every` nth generation, and calls `at` as it goes."""
    state = recorder.state or {"generation": 0, "best": np.ones(3), "parent": 0, "rng": None}
    rng = np.random.default_rng(1)
    rng.bit_generator.state = state["rng"] or rng.bit_generator.state
    best, parent = state["best"], state["parent"]
    for generation in range(state["generation"], generations):
        solutions = best + rng.normal(0, 0.1, (4, 3))
        losses = np.square(solutions).sum(axis=1)
        ids = recorder.bear(solutions, parents=[parent] * 4)
        at(generation, "born")
        best, parent = solutions[losses.argmin()], ids[losses.argmin()]
        state = {"generation": generation + 1, "best": best, "parent": parent}
        state["rng"] = rng.bit_generator.state
        saved = state if (generation + 1) % every == 0 else None
        recorder.score(
            ids, losses, survived=ids == parent, metrics={"x": solutions[:, 0]}, state=saved
        )
        at(generation, "scored")
        recorder.log(spread=solutions.std())
        at(generation, "logged")
