"""The lane kernel against a scalar numba loop on libm, on the same double-pole episodes.

Each instruction set is measured in a process of its own, with both sides compiled for it.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from llvmlite import binding

from benchmarks import scalar_pole
from benchmarks.harness import best_seconds, report
from evodb.core.arrays import Floats
from evodb.core.networks import Circuits, Layers, Networks
from evodb.envs.double_pole import STARTS, DoublePole

# name: the CPU feature that it needs, the CPU to compile for ("" is this one), the target
INSTRUCTION_SETS = {
    "AVX-512": ("avx512f", "", 10.0),
    "AVX2": ("avx2", "x86-64-v3", 5.0),
    "SSE2": ("sse2", "x86-64", None),
    "NEON": ("neon", "", None),
}
CIRCUIT_TARGETS = {"AVX-512": 7.0}
TASK = DoublePole(steps=2_000)
# A linear regulator that holds all ten starts, as weights into the logistic output.
REGULATOR = np.array([-0.17, -0.37, -10.13, -2.68, 8.31, 0.68])


def populations() -> Iterator[tuple[str, Floats]]:
    """6-10-1 networks as a run meets them at its start and near its end."""
    rng = np.random.default_rng(0)
    early = rng.uniform(-1, 1, (4_000, 10, 7))
    early[:, :, :6] /= TASK.problem().input_scale
    yield "random networks", early
    late = rng.normal(0, 0.05, (160, 10, 7))
    late[:, :, :6] += REGULATOR / 10
    late[:, :, 6] += 1
    yield "nearly solved networks", late


def shuffled(circuits: Circuits) -> Circuits:
    """The same networks with each node's links in an order of its own, as evolved graphs have."""
    nodes = np.arange(len(circuits.operations)).repeat(np.diff(circuits.link_offsets))
    order = np.lexsort([np.random.default_rng(0).random(len(nodes)), nodes])
    return circuits._replace(sources=circuits.sources[order], weights=circuits.weights[order])


def lane_steps(networks: Networks) -> float:
    """Evaluate the networks in lanes, and return the steps that it took."""
    return float(sum(results.steps.sum() for results in TASK.evaluate(networks, 0)))


def scalar_steps(weights: Floats) -> float:
    """The same for the scalar loop, from weights (networks, hidden units, 7)."""
    means = (
        scalar_pole.mean_steps(each, True, STARTS, TASK.screen, TASK.steps) for each in weights
    )
    return float(sum(means) * len(STARTS))


def speed(steps: Callable[[], float]) -> float:
    """Steps a CPU second. The first call, which compiles, only counts them."""
    return steps() / best_seconds(steps, 5, time.process_time)


def measure(name: str) -> None:
    """Report every population on the instruction set that this process compiles for."""
    for population, weights in populations():
        compare(
            f"{name}, {population}", weights, INSTRUCTION_SETS[name][2], CIRCUIT_TARGETS.get(name)
        )


def compare(what: str, weights: Floats, target: float | None, for_circuits: float | None) -> None:
    """Report both speeds on these networks. The targets are the least ratios that pass."""
    layers = Layers(weights, 6, 1, bias=False, recurrent=False, tanh=True)
    circuits = layers.circuits()
    np.testing.assert_allclose(lane_steps(layers), scalar_steps(weights), rtol=0.01)
    scalar, lanes = speed(lambda: scalar_steps(weights)), speed(lambda: lane_steps(layers))
    report(f"{what}, scalar, million steps/s", scalar / 1e6)
    report(f"{what}, lanes, million steps/s", lanes / 1e6)
    report(f"{what}, lanes over scalar", lanes / scalar, at_least=target)
    for form, batch in (("circuits", circuits), ("circuits that all differ", shuffled(circuits))):
        ratio = speed(partial(lane_steps, batch)) / scalar
        report(f"{what}, as {form} over scalar", ratio, at_least=for_circuits)


def main() -> None:
    """Measure each instruction set that the CPU has, in a process of its own."""
    features = binding.get_host_cpu_features()
    for name, (feature, cpu, _) in INSTRUCTION_SETS.items():
        if features.get(feature):
            target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": ""} if cpu else {}
            command = [sys.executable, "-m", "benchmarks.rollouts", name]
            subprocess.run(command, env=os.environ | target, check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1])
    else:
        main()
