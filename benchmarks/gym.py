"""Gymnasium tasks and the neat-python reporter: python -m benchmarks.gym [PART ...] [--seeds N]"""

import argparse
import os
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean, median

import gymnasium
import neat

import evodb
from benchmarks.harness import report, scratch_db
from examples import neat_python

ALGORITHMS = ("sane", "eusane", "neat", "bagging")
REPEATS = 3
WORKERS = os.cpu_count()  # for the parts that are not timed


def solving(seeds: range) -> None:
    """Whether each algorithm's solutions hold on unseen episodes."""
    for task in ("CartPole-v1", "Acrobot-v1"):
        threshold = gymnasium.spec(task).reward_threshold
        for algo in ALGORITHMS:
            runs = [_run(algo, task, seed=seed, workers=WORKERS) for seed in seeds]
            solved, spent = sum(r.status == "solved" for r in runs), [r.evaluations for r in runs]
            what = f"{task}, {algo}: {solved} of {len(runs)} solved, median {median(spent):,.0f}"
            worst = min(map(_unseen, runs))
            report(f"{what} evaluations; lowest mean on unseen episodes", worst, at_least=threshold)


def improving(seeds: range) -> None:
    """Whether longer runs give better champions on tasks that they don't solve."""
    for task, budget in (("Pendulum-v1", 800), ("FrozenLake-v1", 4_000)):
        first, last = (
            fmean(
                _unseen(_run("sane", task, seed=seed, budget=spend, workers=WORKERS))
                for seed in seeds
            )
            for spend in (20, budget)
        )
        what = f"{task}, sane: unseen mean after {budget:,} evaluations, against that after 20"
        report(what, last, at_least=first)


def stepping(_: range) -> None:
    """A recorded run's steps a second, against the bare environment's."""
    plain = {"task.episodes": 5, "task.unseen_episodes": 0}
    # About a second each, so that the few milliseconds of opening a run don't decide it.
    budgets = {"CartPole-v1": 300, "Acrobot-v1": 20, "Pendulum-v1": 80, "FrozenLake-v1": 2000}
    for task, budget in budgets.items():
        _run("sane", task, seed=0, budget=2, settings=plain)
        ratios = []
        for _repeat in range(REPEATS):
            speed, episodes, steps = _speed("sane", task, plain, budget=budget)
            ratios.append(speed / _bare_speed(task, episodes, steps))
        report(f"{task}: steps/s over the bare environment's", median(ratios), at_least=0.85)
        # The checks at the start cost the same however long the run is.
        speed, episodes, steps = _speed("sane", task, plain, max_steps=10 * steps)
        ratio = speed / _bare_speed(task, episodes, steps)
        report(f"{task}: the same for a run of ten times the steps", ratio, at_least=0.85)


def reporter(_: range) -> None:
    """The time that `NeatReporter` adds to neat-python."""
    with scratch_db() as db:
        _neat_python_seconds(db, generations=2)
        pairs = [(_neat_python_seconds(None), _neat_python_seconds(db)) for _ in range(5)]
    bare, recorded = map(min, zip(*pairs, strict=True))
    report(
        "neat-python on XOR: % of time that recording adds", 100 * (recorded / bare - 1), at_most=10
    )


def _run(algo: str, task: str, **options) -> evodb.Run:
    with scratch_db() as db:
        return evodb.run(algo, f"gym:{task}", db=db, **options)


def _unseen(run: evodb.Run) -> float:
    return fmean(run.unseen["episodes"])


def _speed(algo: str, task: str, settings: dict, **limit: int) -> tuple[float, int, int]:
    """Steps a second of a whole recorded run, with how many episodes and steps it had."""
    with scratch_db() as db:
        evodb.run(algo, f"gym:{task}", budget=1, settings=settings, db=db)  # makes the database
        start = CLOCK()
        run = evodb.run(
            algo, f"gym:{task}", seed=0, keep_going=True, settings=settings, db=db, **limit
        )
        seconds = CLOCK() - start
        episodes = evodb.sql("select sum(len(episodes)) from trials", runs=[run.run], db=db)
        return run.steps / seconds, episodes.fetchall()[0][0], run.steps


def _bare_speed(task: str, episodes: int, steps: int) -> float:
    """As many steps and seeded resets, with actions that were drawn beforehand."""
    env = gymnasium.make(task)
    env.action_space.seed(0)
    drawn = [env.action_space.sample() for _ in range(1_000)]
    actions = [a.item() if a.ndim == 0 else a for a in drawn] * (steps // len(drawn) + 1)
    start = CLOCK()
    for seed in range(episodes):
        env.reset(seed=seed)
    for action in actions[:steps]:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:  # random play ends more episodes, so these resets aren't timed
            pause = CLOCK()
            env.reset()
            start += CLOCK() - pause
    return steps / (CLOCK() - start)


def _neat_python_seconds(db: Path | None, generations: int = 150) -> float:
    start = CLOCK()
    population = neat.Population(_neat_config(inputs=2), seed=0)
    with evodb.NeatReporter(population, "xor", db=db) if db else nullcontext():
        population.run(neat_python.evaluate, generations)
    return CLOCK() - start


def _neat_config(inputs: int) -> neat.Config:
    config = neat_python.load_config()
    config.no_fitness_termination = True
    config.genome_config.num_inputs = inputs
    config.genome_config.input_keys = [-1 - number for number in range(inputs)]
    return config


PARTS = {part.__name__: part for part in (stepping, reporter, improving, solving)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    CLOCK = time.process_time if arguments.cpu_time else time.perf_counter
    for name in arguments.parts or PARTS:
        PARTS[name](range(arguments.seeds))
