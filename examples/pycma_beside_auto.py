"""Record pycma on a noisy simulator, and compare it with evodb's `auto` at equal steps.

python examples/pycma_beside_auto.py
"""

import cma
import numpy as np

import evodb

STEPS = 30_000


class Braking(evodb.Simulation, frozen=True, kw_only=True):
    """Stop a cart at the origin. Each step costs its distance from there."""

    def problem(self):
        return evodb.Problem(input_scale=(1, 0.2), actions=(evodb.Continuous(0, 0.1),), horizon=50)

    def start(self, rng):
        return rng.uniform(-1, 1), 0.0

    def observe(self, state):
        return state

    def step(self, state, action):
        x, speed = state
        return (x + speed, speed + action), -abs(x), False


training, judging = Braking(episodes=4), Braking(episodes=64)
problem = training.problem()
linear = evodb.Mlp(input_scale=problem.input_scale, actions=problem.actions)


def play(task, vectors, rng):
    """The fitness and the steps of each weight vector, on new episodes."""
    one_each = np.arange(len(vectors))[:, np.newaxis]
    networks = linear.express(evodb.Genomes.of_matrix(vectors), one_each)
    parts = list(task.evaluate(networks, int(rng.integers(2**32))))
    return np.concatenate([p.fitness for p in parts]), np.concatenate([p.steps for p in parts])


def run_pycma(seed):
    strategy = cma.CMAEvolutionStrategy([0] * linear.size, 0.5, {"seed": seed, "verbose": -9})
    rng, spent = np.random.default_rng(seed), 0
    with evodb.CmaRecorder(strategy, "braking", steps=lambda: steps) as recorder:
        while spent < STEPS:
            vectors = strategy.ask()
            fitness, steps = play(training, vectors, rng)
            strategy.tell(vectors, -fitness)
            spent += steps.sum()
            # These episodes steer nothing, so they don't count as steps.
            [fresh], _ = play(judging, [strategy.mean], rng)
            recorder.log(fresh_fitness=fresh)


for seed in range(1, 6):  # pycma takes the time in place of the seed 0
    run_pycma(seed)
    evodb.run("auto", Braking, seed=seed, max_steps=STEPS)

result = evodb.compare(task=["braking", "__main__:Braking"], same_task=True)
for group in result.groups:
    print(f"{group.label}: {group.score.iqm:.2f}")
print(result.pairs[0].verdict)
