"""Simulations against JAX, gymnax and Gymnasium: python -m benchmarks.simulation [PART ...]

evodb's side is always a whole recorded run, and counts only the steps of episodes that are still
going. JAX's side is the rollouts alone, in float32, and counts every step that it computes.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

import evodb
from benchmarks import simulators
from benchmarks.harness import measure_process, on_one_core, report, scratch_db

NETWORKS, EPISODES = 128, 16
REPEATS = 3
SEEDS = range(3)
STOPS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7, 10)  # CPU seconds
CLASSIC = {
    "cart-pole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "mountain-car": "MountainCar-v0",
    "mountain-car-continuous": "MountainCarContinuous-v0",
}


@on_one_core()
def swing_up() -> None:
    """A user's swing-up against the same in JAX."""
    from benchmarks import jax_peer

    for hidden, steps, target in (([10], 40e6, 3), ([64, 64], 6e6, 1)):
        widths = [5, *hidden, 1]
        networks = NETWORKS if len(hidden) == 1 else 32
        peers = [
            jax_peer.timer(
                jax_peer.swing_up(way, widths, EPISODES), widths, networks, EPISODES * 1_000
            )
            for way in jax_peer.ways_for(widths)
        ]
        ours = partial(_speed, simulators.SwingUp, hidden, steps, networks)
        _compare(f"Swing-up, {'-'.join(map(str, widths))}", ours, peers, "JAX", target)


@on_one_core()
def classic() -> None:
    """The five classic tasks against gymnax, with ten hidden units."""
    from benchmarks import jax_peer
    from evodb.config.configure import configure, problem_of

    for task, name in CLASSIC.items():
        problem = problem_of(configure("pgpe", task))
        widths, horizon = [problem.inputs, 10, problem.outputs], problem.horizon
        rollouts = (
            jax_peer.gymnax_task(name, way, widths, EPISODES, horizon)
            for way in jax_peer.ways_for(widths)
        )
        peers = [jax_peer.timer(each, widths, NETWORKS, EPISODES * horizon) for each in rollouts]
        _compare(task, partial(_speed, task, [10], 20e6), peers, "gymnax", 2)


@on_one_core()
def hopper() -> None:
    """A simulator with branches, against the same functions in a Gymnasium class."""
    settings = {"task.input_scale": simulators.Hopper().problem().input_scale}
    peer = partial(_speed, simulators.HopperEnv, [10], 100_000, settings=settings)
    _compare("Hopper", partial(_speed, simulators.Hopper, [10], 15e6), [peer], "Gymnasium", 100)


def workers() -> None:
    """One run on two workers against one, by the clock on the wall."""
    for hidden, steps in (([10], 100e6), ([64, 64], 8e6)):
        ratios, digests = [], set()
        for _ in range(REPEATS):
            seconds = []
            for count in (1, 2):
                run, elapsed = _timed_run(
                    "swing-up", hidden, steps, NETWORKS, {}, count, time.perf_counter
                )
                seconds.append(elapsed)
                digests.add(run.digest)
            ratios.append(seconds[0] / seconds[1])
        assert len(digests) == 1
        report(f"swing-up, hidden {hidden}: two workers over one", median(ratios), at_least=1.7)


@on_one_core()
def solving() -> None:
    """`auto` on the swing-up, scored on 4,000 unseen starts, against evosax."""
    from benchmarks import evosax_peer

    for name, hard, pass_mark, goal in (("easy", False, 900, 935), ("hard", True, 600, 630)):
        curves = [_auto_scores(hard, seed) for seed in SEEDS]
        scores = [curve[-1][1] for curve in curves]
        report(f"auto, {name}: median return after 10 CPU s", median(scores), at_least=goal)
        ours = median(next((at for at, score in c if score >= pass_mark), math.inf) for c in curves)
        theirs = min(
            median(evosax_peer.seconds_to(pass_mark, method, hard, seed) for seed in SEEDS)
            for method in evosax_peer.METHODS
        )
        what = f"auto, {name}: {ours:.2g} CPU s to {pass_mark} against {theirs:.2g}, over evosax"
        report(what, ours / theirs, at_most=0.5)


def _auto_scores(hard: bool, seed: int) -> list[tuple[float, float]]:
    """The CPU seconds and the champion's unseen mean, at stops on the way to 10 s."""
    settings = {"task.hard": hard, "task.unseen_episodes": 4_000}
    with scratch_db() as db:
        runs = [
            evodb.run(
                "auto",
                "swing-up",
                seed=seed,
                max_seconds=STOPS[0],
                keep_going=True,
                settings=settings,
                db=db,
            )
        ]
        runs += [evodb.resume(runs[0].run, max_seconds=stop, db=db) for stop in STOPS[1:]]
    return [(run.seconds, fmean(run.unseen["episodes"])) for run in runs]


def compiling() -> None:
    """What a short command takes beyond its time with everything cached."""
    with tempfile.TemporaryDirectory() as cache, scratch_db() as db:
        command = ["-m", "evodb", "run", "--algo", "pgpe", "--budget", 100, "--db", db]
        command += ["--task", "benchmarks.simulators:SwingUp", "--set"]
        first, changed, cached = (
            measure_process(*command, f"task.dt={dt}", env={"NUMBA_CACHE_DIR": cache}).cpu_seconds
            for dt in (0.01, 0.02, 0.02)
        )
    report("Compiling the engine and a first simulator: CPU s", first - cached, at_most=10)
    report("Compiling a changed simulator: CPU s", changed - cached)


def _speed(task, hidden, steps, networks=NETWORKS, settings=None) -> float:
    """The steps a CPU second of a whole recorded run."""
    run, seconds = _timed_run(task, hidden, steps, networks, settings or {}, 1, time.process_time)
    return run.steps / seconds


def _timed_run(task, hidden, steps, networks, more, count, clock) -> tuple[evodb.Run, float]:
    """With `cne`, all networks of a generation play the same episodes, as they do in the peers."""
    settings = {"algo.hidden": hidden, "algo.population": networks, "task.episodes": EPISODES}
    run = partial(evodb.run, "cne", task, seed=0, keep_going=True, settings=settings | more)
    with scratch_db() as db:
        run(budget=1, db=db)  # it makes the database, and compiles
        start = clock()
        done = run(max_steps=int(steps), workers=count, db=db)
        return done, clock() - start


def _compare(
    what: str, ours: Callable[[], float], peers: list[Callable[[], float]], name: str, target: float
) -> None:
    """Take turns with the fastest of the peers, and compare the best turns."""
    peer = max(peers, key=lambda each: each())
    pairs = [(ours(), peer()) for _ in range(REPEATS)]
    mine, theirs = map(max, zip(*pairs, strict=True))
    speeds = f"{mine / 1e6:.3g} million steps/s against {theirs / 1e6:.3g}"
    report(f"{what}: {speeds}, over {name}", mine / theirs, at_least=target)


PARTS = {part.__name__: part for part in (swing_up, classic, hopper, solving, workers, compiling)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    for chosen in parser.parse_args().parts or PARTS:
        PARTS[chosen]()
