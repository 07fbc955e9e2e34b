"""Making instances of an environment, and seeding what its `reset` leaves unseeded."""

import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding

from evodb.envs.user.generators import borrowed_globals, seed_globals

# A new instance costs much of a short trial of these. The tests show for each one that `reset`
# clears all its state, and that its episodes draw only from the generator that `reset` seeds.
SELF_CONTAINED = frozenset(
    f"gymnasium.envs.{name}"
    for name in (
        "classic_control.acrobot:AcrobotEnv",
        "classic_control.cartpole:CartPoleEnv",
        "classic_control.continuous_mountain_car:Continuous_MountainCarEnv",
        "classic_control.mountain_car:MountainCarEnv",
        "classic_control.pendulum:PendulumEnv",
        "mujoco.ant_v5:AntEnv",
        "mujoco.half_cheetah_v5:HalfCheetahEnv",
        "mujoco.hopper_v5:HopperEnv",
        "mujoco.humanoid_v5:HumanoidEnv",
        "mujoco.humanoidstandup_v5:HumanoidStandupEnv",
        "mujoco.inverted_double_pendulum_v5:InvertedDoublePendulumEnv",
        "mujoco.inverted_pendulum_v5:InvertedPendulumEnv",
        "mujoco.pusher_v5:PusherEnv",
        "mujoco.reacher_v5:ReacherEnv",
        "mujoco.swimmer_v5:SwimmerEnv",
        "mujoco.walker2d_v5:Walker2dEnv",
        "toy_text.blackjack:BlackjackEnv",
        "toy_text.cliffwalking:CliffWalkingEnv",
        "toy_text.frozen_lake:FrozenLakeEnv",
        "toy_text.taxi:TaxiEnv",
    )
)


class Instances:
    """The instances of one environment. Unless it is `self_contained`, borrow the globals first."""

    def __init__(
        self, source: Any, kwargs: dict[str, Any], step_limit: int | None, reuse: bool | None
    ) -> None:
        """`source` is a registration, a class or a function, and the rest are the settings."""
        self.self_contained = (
            isinstance(source, EnvSpec)
            and source.entry_point in SELF_CONTAINED
            and not source.additional_wrappers
        )
        self.reuse = self.self_contained if reuse is None else reuse
        self._construct = _constructor(source, kwargs, step_limit)
        self._kept: Any = None
        self._known_spaces: list[Any] = []
        self._spaces_to_seed: list[Any] = []

    def first(self) -> Any:
        """An instance to read the spaces and limits from. The caller closes it."""
        with borrowed_globals():
            env = self._seeded_instance(0)
        self._known_spaces = list(_spaces_of(env))
        return env

    def new(self, seed: int) -> Any:
        """A new instance for the trial whose first episode has this seed. The caller closes it.

        An unseeded generator that its constructor makes must vary between trials, or they would
        all meet the same episodes. Where one instance may serve all trials, it can't.
        """
        if self.self_contained or self.reuse:
            with borrowed_globals():
                return self._seeded_instance(0)
        return self._seeded_instance(-seed - 1)

    def for_trial(self, seed: int) -> AbstractContextManager[Any]:
        """The kept instance, or a new one that is closed after the block."""
        if not self.reuse:
            return closing(self.new(seed))
        if self._kept is None:
            self._kept = self.new(seed)
            weakref.finalize(self, self._kept.close)
        return nullcontext(self._kept)

    def reset(self, env: Any, seed: int) -> Any:
        """Seed all that an episode may draw from, and give what the environment's `reset` does."""
        if not self.self_contained:
            seed_globals(seed)
            _unseed(self._spaces_to_seed)
        elif env is self._kept:
            env.np_random.bit_generator.state = _seeded_state(seed)
            return env.reset()
        return env.reset(seed=seed)

    def _seeded_instance(self, entropy: int) -> Any:
        seed_globals(0, entropy=entropy)
        _unseed(self._known_spaces)
        env = self._construct()
        # A space that the constructor has seeded keeps its seed. One that instances share can't.
        shared = set(map(id, self._known_spaces))
        self._spaces_to_seed = [
            space for space in _spaces_of(env) if space._np_random is None or id(space) in shared
        ]
        return env


def layers_of(env: Any) -> Iterator[Any]:
    """The environment's wrappers from the outermost, and then the environment itself."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


@lru_cache(maxsize=1024)
def _seeded_state(seed: int) -> Mapping[str, Any]:
    """The state of the generator that `reset(seed=seed)` makes.

    Seeding costs several simple steps, and all networks of a generation play the same seeds.
    """
    generator, _ = seeding.np_random(seed)
    return generator.bit_generator.state


def _constructor(source: Any, kwargs: dict[str, Any], step_limit: int | None) -> Callable[[], Any]:
    # Each call gets its own copy of the arguments, so that an instance can't change the next one's.
    if not isinstance(source, EnvSpec):
        return lambda: source(**deepcopy(kwargs))
    # evodb resets first, counts the steps and checks what is returned, so wrappers for those would
    # only cost time. The arguments go into the spec, as `make` takes some names for itself.
    bare = replace(source, order_enforce=False, disable_env_checker=True)
    bare.kwargs = {**source.kwargs, **kwargs}
    limit = step_limit if source.additional_wrappers else -1
    return lambda: gymnasium.make(bare, max_episode_steps=limit)


def _spaces_of(env: Any) -> Iterator[Any]:
    waiting = [
        getattr(layer, name, None)
        for layer in layers_of(env)
        for name in ("observation_space", "action_space")
    ]
    while waiting:
        space = waiting.pop()
        if isinstance(space, spaces.Dict):
            waiting += space.spaces.values()
        elif isinstance(space, spaces.Tuple):
            waiting += space.spaces
        elif isinstance(space, spaces.Space):
            yield space


def _unseed(these: list[Any]) -> None:
    """A space then seeds itself from the borrowed entropy, if it is sampled. Most never are."""
    for space in these:
        space._np_random = None
