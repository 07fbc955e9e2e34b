"""A blueprint as a JSON document, or as a Python module that needs no evodb."""

import textwrap
from pprint import pformat
from typing import Any

import msgspec
import numpy as np

from evodb.analytics.export import standalone
from evodb.analytics.export.copy_source import source_of
from evodb.analytics.lineage.results import Trial
from evodb.core.networks import OPERATIONS, Circuits
from evodb.core.seeds import draw_seed, trial_seed
from evodb.core.spaces import TEST_OFFSET, action_from, reset_seeds
from evodb.core.vector import Vector
from evodb.errors import BadInput
from evodb.store import history
from evodb.store.log import RunLog

FORMAT_VERSION = 1

SIGNATURE = '"""A controller exported by evodb.'
"""How every exported module begins."""

_HEAD = f'''{SIGNATURE} It runs without evodb.

Call reset() when an episode starts, and act(observation) at each step: it takes the task's raw
observation and returns the task's action. For several episodes at once, make a Controller for each.

A trial played EPISODE_SEEDS in their order, on one new environment. Do the same to get
EPISODE_RETURNS from an environment that carries state between episodes. Wrappers, and any
statistics that they keep, are no part of the controller.
"""'''

_TAIL = """class Controller:
    def __init__(self):
        self.reset()

    def reset(self):
        self._slots = [0.0] * (CIRCUIT.inputs + 1 + len(CIRCUIT.operations))

    def act(self, observation):
        inputs = inputs_from(observation, OBSERVATION_SPACE)
        if len(inputs) != CIRCUIT.inputs:
            raise ValueError(f"expected {CIRCUIT.inputs} inputs, got {len(inputs)}")
        self._slots[: CIRCUIT.inputs] = inputs
        activate(CIRCUIT, 0, self._slots)
        decisions = [0.0] * len(ACTION_KINDS)
        decode(ACTION_KINDS, ACTION_RANGES, CIRCUIT.output_slots, self._slots, decisions)
        return action_from(iter(decisions), ACTION_SPACE)


_controller = Controller()
reset = _controller.reset
act = _controller.act
"""


def as_json(log: RunLog, blueprint: int, trial: Trial | None) -> bytes:
    """The blueprint's genes and circuit, with the returns of `trial`, which is one of its own."""
    members = log.take("blueprints", [blueprint]).lists("members").values
    genomes, started = history.genomes_of(log, members), log.started
    is_vector = isinstance(started.encoding, Vector)
    circuit = None
    if started.encoding is not None and not is_vector:
        circuit = _plain(history.network_of(log, blueprint).circuits())
        circuit["operations"] = [OPERATIONS[operation] for operation in circuit["operations"]]
    document: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        **_origin(log, blueprint, trial),
        "config": log.run.config,
        "episode_returns": trial.episodes if trial else [],
        "episode_seeds": _episode_seeds(log, trial),
        "problem": started.problem,
        "encoding": started.encoding,
        "members": [
            {"genotype": member, **{n: v.tolist() for n, v in genomes[[row]].genes.items()}}
            for row, member in enumerate(members.tolist())
        ],
        "circuit": circuit,
    }
    data = history.data_in(log.take("genotypes", members))
    for member, plain in zip(document["members"], data, strict=True):
        if plain is not None:
            member["data"] = plain
    if is_vector:
        document["parameters"] = genomes.weights.tolist()
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def as_python(log: RunLog, blueprint: int, trial: Trial | None) -> bytes:
    """The blueprint as a module, with the returns of `trial`, which is one of its own.

    Whatever comes from the database is written as a literal, so it can never become code.
    """
    # These load numba.
    from evodb.compiled.actions import action_codes, decode
    from evodb.compiled.circuits import activate

    problem = log.started.problem
    if problem is None or log.started.encoding is None:
        raise BadInput(
            f"Run {log.run.run} didn't record how its genomes become networks, so it has no "
            "Python form. `--format json` gives the genes."
        )
    if problem.parameters:
        raise BadInput(
            f"Run {log.run.run} optimised a vector of parameters, and no network, so it has no "
            "Python form. `--format npy` or `--format json` gives the vector."
        )
    imports, definitions = source_of(activate, standalone.inputs_from, decode, action_from)
    # repr() writes a weight that overflowed as inf or nan.
    imports += ["from math import inf, nan", "from types import SimpleNamespace"]
    kinds, ranges = action_codes(problem.actions)
    facts = {
        "ORIGIN": _origin(log, blueprint, trial),
        "TASK_SETTINGS": history.config_at(log, trial.generation if trial else 0).task_settings,
        "EPISODE_RETURNS": trial.episodes if trial else [],
        "EPISODE_SEEDS": _episode_seeds(log, trial),
        "INPUT_NAMES": list(problem.input_names),
        "ACTION_NAMES": list(problem.action_names),
        "OBSERVATION_SPACE": problem.observation_space,
        "ACTIONS": problem.actions,
        "ACTION_KINDS": kinds,
        "ACTION_RANGES": ranges,
        "ACTION_SPACE": problem.action_space,
    }
    circuit = _plain(history.network_of(log, blueprint).circuits())
    fields = "".join(f"    {name}={_numbers(value)},\n" for name, value in circuit.items())
    constants = [f"{name} = {_literal(value, len(name) + 3)}" for name, value in facts.items()]
    data = [*constants, "", f"CIRCUIT = SimpleNamespace(\n{fields})", "", definitions[0]]
    top = "\n\n".join([_HEAD, "\n".join(sorted(imports, key=_import_order)), "\n".join(data)])
    return "\n\n\n".join([top, *definitions[1:], _TAIL]).encode()


def _origin(log: RunLog, blueprint: int, trial: Trial | None) -> dict[str, Any]:
    """A validated champion's fitness is its mean in validation, not that of the one trial."""
    fields = ("run", "name", "uid", "algo", "task", "seed")
    validated = log.run.validated_fitness if blueprint == log.run.champion_blueprint else None
    fitness = trial.fitness if trial else None
    return {
        **{field: getattr(log.run, field) for field in fields},
        "blueprint": blueprint,
        "trial": trial.trial if trial else None,
        "fitness": fitness if validated is None else validated,
        "validated_fitness": validated,
    }


def _episode_seeds(log: RunLog, trial: Trial | None) -> list[int] | None:
    """What an environment's `reset` was given in the trial. Built-in tasks have no such seeds."""
    problem = log.started.problem
    if trial is None or problem is None or problem.observation_space is None or log.run.external:
        return None
    config = history.config_at(log, trial.generation)
    seed = trial_seed(config, trial.generation, trial.trial, test=trial.test)
    row = log.take("trials", [trial.trial])
    if "draw" in row.columns:
        if row["horizon"][0]:
            return None  # its episodes were cut short, so whole ones wouldn't give its returns
        seed = draw_seed(seed, int(row["draw"][0]))
    return reset_seeds(seed, len(trial.episodes), TEST_OFFSET if trial.test else 0)


def _plain(circuit: Circuits) -> dict[str, Any]:
    fields = {name: np.asarray(value).tolist() for name, value in circuit._asdict().items()}
    return {**fields, "output_slots": fields["output_slots"][0]}


def _literal(value: object, indent: int) -> str:
    text = pformat(msgspec.to_builtins(value), width=100 - indent, compact=True, sort_dicts=False)
    return text.replace("\n", "\n" + " " * indent)


def _numbers(value: object) -> str:
    text = repr(value)
    if len(text) <= 80:
        return text
    lines = textwrap.wrap(text[1:-1], 92, break_on_hyphens=False)
    return "\n".join(["[", *(" " * 8 + line for line in lines), "    ]"])


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line
