import json
import math
import runpy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import evodb
from evodb.compiled.circuits import Controller
from evodb.envs import double_pole
from evodb.envs.poles import physics
from evodb.store import history
from evodb.store.database import Database
from evodb.store.log import RunLog
from tests.analytics.lineage.by_hand import small_family
from tests.analytics.lineage.samples import ALGORITHMS, short_run


@pytest.fixture
def exported(db):
    def load(**options):
        evodb.export(1, output=db.with_name("controller.py"), **options)
        return runpy.run_path(str(db.with_name("controller.py")))

    return load


def returns_in(env, module):
    returns = []
    for seed in module["EPISODE_SEEDS"]:
        (observation, _), total, ended = env.reset(seed=seed), 0.0, [False]
        module["reset"]()
        while not any(ended):
            observation, reward, *ended, _ = env.step(module["act"](observation))
            total += float(reward)
        returns.append(total)
    return returns


def first_output(circuit, observation):
    functions = {
        "sum": float,
        "tanh": math.tanh,
        "logistic": lambda x: 1 / (1 + math.exp(-x)),
        "relu": lambda x: max(x, 0),
        "clip": lambda x: (min(max(x, -1), 1) + 1) / 2,
    }
    slots = [*observation, 1.0]
    for node, operation in enumerate(circuit["operations"]):
        links = range(*circuit["link_offsets"][node : node + 2])
        total = sum(circuit["weights"][k] * slots[circuit["sources"][k]] for k in links)
        slots.append(functions[operation](total))
    return slots[circuit["output_slots"][0]]


def balance(module, start, steps):
    cart, state = double_pole.CART, tuple(start.tolist())
    module["reset"]()
    for step in range(steps):
        state = cart.integrate(state, module["act"](state), cart.cart_friction)
        if not physics.standing(state, cart.half_track, cart.max_angle):
            return step
    return steps


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_methods_champion_acts_as_it_did_bit_for_bit(db, exported, algo):
    run, module = short_run(algo), exported()
    if run.task == "double-pole":
        recorded = evodb.explore(1).trial(run.champion_trial).episodes
        returns = [balance(module, start, 300) for start in double_pole.STARTS]
        assert returns == recorded == module["EPISODE_RETURNS"]
    with Database(db) as database:
        network = history.network_of(RunLog(database, 1), run.champion_blueprint)
    controller = Controller(network)
    module["reset"]()
    for observation in np.random.default_rng(0).normal(size=(50, network.inputs)):
        outputs = controller(observation)
        expected = physics.force_of(outputs[0]) if run.task == "double-pole" else outputs.argmax()
        assert module["act"](observation) == expected


@pytest.mark.parametrize("algo", ["sane", "neat"])
def test_any_recurrent_blueprint_gives_the_recorded_forces(exported, algo):
    evodb.run(algo, "dpnv", seed=1, budget=400)
    module = exported(blueprint=evodb.explore(1).trial(390).blueprint)
    scenes = list(evodb.play(1, 390))
    for _ in range(2):
        module["reset"]()
        forces = [module["act"]([scene.position, *scene.angles]) for scene in scenes[:-1]]
        assert forces == [scene.force for scene in scenes[1:]]


def test_the_module_needs_only_the_standard_library(db):
    name = 'x"""\nimport os; os._exit(3) #\\\'\x1b'
    short_run("neat", budget=200, name=name)
    evodb.export(1, output=db.with_name("champion.py"))
    program = "import champion as c; c.reset(); print(c.act([0] * 6), ascii(c.ORIGIN['name']))"
    command = [sys.executable, "-S", "-E", "-c", program]
    force, shown = subprocess.check_output(command, cwd=db.parent, text=True).split(" ", 1)
    assert abs(float(force)) <= 10
    assert shown == ascii(name) + "\n"


def test_an_observation_of_the_wrong_size_is_refused(exported):
    short_run("cne", budget=5)
    with pytest.raises(ValueError, match="expected 6 inputs, got 3"):
        exported()["act"]([0, 0, 0])


class Mixed(gymnasium.Env):
    """Every kind of space at once. The reward depends on each part of the action."""

    observation_space = spaces.Dict(
        seen=spaces.Box(-1, 1, (2, 2)),
        more=spaces.Tuple(
            [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]
        ),
    )
    action_space = spaces.Dict(
        push=spaces.Box(-2, 3, (1, 2)),
        pick=spaces.Tuple(
            [spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 4]), spaces.MultiBinary(3)]
        ),
    )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.left = 5
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        flat = spaces.flatten(self.action_space, action)
        self.left -= 1
        reward = float((flat * np.arange(1, len(flat) + 1)).sum())
        return self.observation_space.sample(), reward, not self.left, False, {}


@pytest.mark.parametrize(
    ("algo", "task"),
    [
        ("bagging", "CartPole-v1"),
        ("sane", "Pendulum-v1"),
        ("cne", "FrozenLake-v1"),
        ("cne", "Pendulum-v1"),
        ("neat", ""),
    ],
)
def test_a_gymnasium_champion_gets_its_recorded_returns(exported, algo, task):
    budget = 80 if algo == "cne" else 12  # enough for a champion to be validated
    whole = {"algo.short_episodes": False} if algo in ("neat", "bagging") else {}
    name = f"gym:{task}" if task else f"{__name__}:Mixed"
    run = evodb.run(algo, name, seed=0, budget=budget, settings=whole)
    assert evodb.explore(1).trial(run.champion_trial).test == (algo == "cne")
    returns = returns_in(gymnasium.make(task) if task else Mixed(), exported())
    assert returns == evodb.explore(1).trial(run.champion_trial).episodes


def test_the_json_circuit_can_be_run_from_its_description(db, exported):
    short_run("sane", budget=30)
    evodb.export(1, output=db.with_name("c.json"))
    document = json.loads(db.with_name("c.json").read_text())
    circuit, observation = document["circuit"], [0.1, -0.2, 0.03, 0.1, -0.05, 0.2]
    force = 20 * (first_output(circuit, observation) - 0.5)
    assert force == pytest.approx(exported()["act"](observation), abs=1e-9)


def test_a_run_without_an_encoding_exports_its_genes(db, cli):
    small_family(db)
    refused = cli("export", 1, "--output", db.with_name("c.py"))
    assert (refused.code, "--format json" in refused.err) == (2, True)
    assert cli("export", 1, "--output", db.with_name("c.json")).code == 0
    document = json.loads(db.with_name("c.json").read_text())
    assert document["members"][1] == {"genotype": 3, "weights": [1, 5.5, 3]}
    assert (document["fitness"], document["circuit"]) == (50, None)


@pytest.mark.parametrize(
    ("algo", "task", "network"),
    [
        ("pgpe", "Pendulum-v1", {"hidden": [5, 4], "activation": "relu"}),
        ("pgpe", "Pendulum-v1", {"hidden": 4, "activation": "abs"}),
        ("ars", "Acrobot-v1", {"hidden": 0}),
        ("auto", "Pendulum-v1", {}),
        ("cosyne", "Pendulum-v1", {"hidden": [3], "recurrent": True}),
    ],
)
def test_a_perceptron_with_normalised_inputs_gets_its_recorded_returns(
    exported, algo, task, network
):
    settings = {"algo": network, "task": {"max_episode_steps": 20}}
    run = evodb.run(algo, f"gym:{task}", seed=0, budget=150, settings=settings)
    assert run.config["task"]["normalise_inputs"]
    returns = returns_in(gymnasium.make(task, max_episode_steps=20), exported())
    assert returns == evodb.explore(1).trial(run.champion_trial).episodes


def test_the_json_circuit_of_a_perceptron_can_be_run_from_its_description(db, exported):
    settings = {"algo": {"hidden": [4, 4], "activation": "relu"}, "task": {"max_episode_steps": 5}}
    evodb.run("random", "gym:Pendulum-v1", seed=0, budget=5, settings=settings)
    evodb.export(1, output=db.with_name("c.json"))
    circuit, module = json.loads(db.with_name("c.json").read_text())["circuit"], exported()
    assert set(circuit["operations"]) == {"sum", "relu", "clip"}
    for observation in np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32):
        torque = 4 * (first_output(circuit, observation.tolist()) - 0.5)
        assert torque == pytest.approx(module["act"](observation)[0], abs=1e-6)
