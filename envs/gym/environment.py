"""The task of earning reward in a Gymnasium environment."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import product
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from msgspec import Meta

from evodb.core.arrays import Floats
from evodb.core.conditions import Conditions
from evodb.core.contract import ContractError
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.scenes import Scene, ShowPicture
from evodb.core.spaces import TEST_OFFSET, UNSEEN_EPISODES, reset_seeds
from evodb.core.task import Results, SolutionRule
from evodb.core.text import shown
from evodb.envs.gym import checks, rendering, spaces
from evodb.envs.gym.episodes import Episodes
from evodb.envs.gym.info import check_names
from evodb.envs.gym.instances import Instances, layers_of
from evodb.envs.user.adapter import Adapter, keywords_of, mean_returns
from evodb.envs.user.episodes import MAX_EPISODES, EpisodeCount, UnseenEpisodes
from evodb.envs.user.generators import borrowed_globals

_LONGEST_EPISODE = 10_000  # for an environment that sets no limit
_VALIDATION_STEPS, _MOST_VALIDATION_EPISODES = 1_000, 10


class _Facts(NamedTuple):
    """What an instance shows. `wrapped` has the unset settings that a wrapper hides."""

    problem: Problem
    threshold: float | None
    wrapped: dict[str, Any]


class EnvironmentTask(Adapter, frozen=True, kw_only=True):
    """Fitness is the mean return of a few episodes, which change with each generation.

    A network solves the task if its mean on fresh episodes, minus a margin for luck, reaches the
    threshold. With validation_share=0, each generation's best gets one test of `test_episodes`.
    """

    later_settings: ClassVar[tuple[str, ...]] = ("info_metrics",)

    episodes: EpisodeCount = None
    max_episode_steps: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000_000)] | None,
        Meta(description="Where an episode is cut. Unset: the environment's limit, else 10,000."),
    ] = None
    threshold: Annotated[
        float | None,
        Meta(description="The mean return that solves. Unset: the environment's, if it has one."),
    ] = None
    test_episodes: Annotated[
        int, Meta(ge=1, le=MAX_EPISODES, description="The fewest episodes that confirm a solution.")
    ] = SolutionRule().episodes
    margin: Annotated[
        float,
        Meta(ge=0, le=100, description="Standard errors by which they must pass the threshold."),
    ] = SolutionRule().margin
    unseen_episodes: UnseenEpisodes = UNSEEN_EPISODES
    action_limit: Annotated[
        Annotated[float, Meta(gt=0, le=1e29)] | None,
        Meta(description="The largest size of a continuous action that has no bounds."),
    ] = None
    info_metrics: Annotated[
        tuple[str, ...],
        Meta(
            description="Keys of a step's info to record as metrics: KEY for its last value in an "
            "episode, or sum:KEY, mean:KEY, min:KEY or max:KEY."
        ),
    ] = ()
    reuse: Annotated[
        bool | None,
        Meta(
            description="Keep one environment for all trials, which is exact only if `reset` "
            "clears all its state. Unset: only for those that evodb's tests vouch for."
        ),
    ] = None
    vectorise: Annotated[
        bool, Meta(description="Has no effect. Runs and programs of evodb 0.2 may set it.")
    ] = True

    @classmethod
    def keywords(cls) -> Mapping[str, Any]:
        """The constructor's keyword arguments, with the defaults of any registration."""
        if not isinstance(cls.source, EnvSpec):
            return keywords_of(cls.source)
        entry = cls.source.entry_point
        assert entry is not None
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        return {**keywords_of(creator), **cls.source.kwargs}

    def problem(self) -> Problem:
        """The spaces as inputs and actions. It counts as noisy, as the seeds keep changing."""
        return self._facts.problem

    def detect_settings(self) -> Mapping[str, Any]:
        """`normalise_inputs`, and the threshold and the step limit inside a wrapper."""
        real = spaces.real_inputs(self.problem().observation_space)
        return {**self._facts.wrapped, **(super().detect_settings() if real else {})}

    def verify(self) -> str | None:
        """Check what the environment returns, and say why a short trial fails to repeat."""
        reason = checks.why_unrepeatable(self._instances, self._episodes, self.problem())
        if not (reason or self.episodes or self._instances.self_contained):
            checks.require_new_episodes(self._instances, self._episodes, self.problem())
        if self.info_metrics:
            check_names(self.info_metrics)
            self._episodes.check_info()
        return reason

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Each network's returns on the same episodes. None of them solves the task."""
        return self.evaluate_under(networks, seed, Conditions())

    def evaluate_under(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        """The same, with the draws, the horizon and the number of episodes that are asked for."""
        own_seeds = conditions.seeds(networks.size, seed)
        count = self.episodes or conditions.episodes
        episodes_of = {each: reset_seeds(each, count) for each in set(own_seeds)}
        seeds = [episodes_of[each] for each in own_seeds]
        for each in self._episodes.run(networks, seeds, conditions.horizon, conditions.observed):
            yield Results(
                mean_returns(each.returns),
                each.returns,
                each.lengths.sum(axis=1),
                solved=np.zeros(len(each.returns), np.bool_),
                halfway=mean_returns(each.halfway) if conditions.horizon else None,
                moments=each.moments,
                metrics=each.metrics,
            )

    def chooses_episodes(self) -> bool:
        """Whether `episodes` is unset."""
        return self.episodes is None

    def can_shorten(self) -> bool:
        """It can. The return of a short episode is that of the first steps of the whole one."""
        return True

    def sample_inputs(self) -> Floats:
        """The moments of the inputs in a few episodes of random actions."""
        return self._episodes.sample_inputs()

    def deserves_test(self, best: Results) -> bool:
        """Whether this trial reached the threshold."""
        return bool(best.fitness[0] >= self._threshold)

    def solution_rule(self) -> SolutionRule:
        """The rule that `threshold`, `margin` and `test_episodes` state."""
        return SolutionRule(self._threshold, self.margin, self.test_episodes)

    def test(self, network: Networks, seed: int) -> Results:
        """A trial on other episodes than ordinary ones. Without validation, it has more of them."""
        # Short episodes come several to a trial, as validation gets only a share of the trials.
        fitting = max(_VALIDATION_STEPS // self.problem().horizon, 1)
        usual = self.episodes or min(fitting, _MOST_VALIDATION_EPISODES)
        count = usual if self.validation_share else self.test_episodes
        [(returns, lengths, *_, metrics)] = self._episodes.run(
            network, [reset_seeds(seed, count, TEST_OFFSET)]
        )
        mean = mean_returns(returns)
        with np.errstate(invalid="ignore", over="ignore"):
            variance = mean_returns(np.square(returns - mean))
            error = np.sqrt(variance / max(count - 1, 1))
            solved = mean - self.margin * error >= self._threshold
        return Results(mean, returns, lengths.sum(axis=1), solved, metrics=metrics)

    def unseen(self, network: Networks) -> Mapping[str, Floats]:
        """The returns (unseen_episodes) for the seeds from 0 up."""
        if not self.unseen_episodes:
            return {}
        [(returns, *_)] = self._episodes.run(network, [range(self.unseen_episodes)])
        return {"episodes": returns[0]}

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """One episode's inputs, actions and score. A test's episodes count from `TEST_OFFSET`."""
        return self.play_under(network, seed, episode, Conditions())

    def play_under(
        self, network: Networks, seed: int, episode: int, conditions: Conditions
    ) -> Iterator[Scene]:
        """The same, up to the horizon that the trial had."""
        horizon = conditions.horizon or self.problem().horizon
        seeds = self._seeds_up_to(seed, episode)
        with borrowed_globals(), closing(self._instances.new(seeds[0])) as env:
            return iter(self._episodes.trace(env, network, seeds, horizon)[-1])

    def show_pictures(
        self,
        network: Networks,
        seed: int,
        episode: int,
        conditions: Conditions,
        steps: Collection[int],
        show: ShowPicture,
    ) -> bool:
        """Play as `play_under` does, and show these steps. Returns False if it has no pictures."""
        with closing(self._instances.first()) as env:
            if not rendering.offers_pictures(env):
                return False
        kwargs = dict(self.keyword_values)
        if isinstance(self.source, EnvSpec) or "render_mode" in self.keywords():
            kwargs["render_mode"] = rendering.MODE
        instances = Instances(type(self).source, kwargs, self.max_episode_steps, self.reuse)
        instances.first().close()  # it learns which spaces the instances share
        episodes = Episodes(instances, self.problem(), timeout=0)  # rendering is slow
        horizon = conditions.horizon or self.problem().horizon
        seeds = self._seeds_up_to(seed, episode)
        with (
            rendering.without_devices(),
            borrowed_globals(),
            closing(instances.new(seeds[0])) as env,
        ):
            camera = rendering.Camera(env, len(seeds) - 1, steps, show)
            episodes.trace(camera, network, seeds, horizon)
        return True

    def _seeds_up_to(self, seed: int, episode: int) -> Sequence[int]:
        """That of an episode, after those of any earlier ones that may leave state behind."""
        first = episode - episode % TEST_OFFSET
        seeds = reset_seeds(seed, episode - first + 1, first)
        return seeds[-1:] if self._instances.self_contained else seeds

    @property
    def _threshold(self) -> float:
        return math.inf if self._facts.threshold is None else self._facts.threshold

    @cached_property
    def _instances(self) -> Instances:
        return Instances(type(self).source, self.keyword_values, self.max_episode_steps, self.reuse)

    @cached_property
    def _episodes(self) -> Episodes:
        return Episodes(self._instances, self.problem(), self.timeout, self.info_metrics)

    @cached_property
    def _facts(self) -> _Facts:
        env = self._instances.first()
        checks.require_interface(env)
        with closing(env):
            spec = self.source if isinstance(self.source, EnvSpec) else getattr(env, "spec", None)
            limit = self.max_episode_steps or _declared([spec, env], "max_episode_steps")
            threshold = self.threshold
            if threshold is None:
                threshold = _declared([spec, env], "reward_threshold")
            if limit and not 1 <= limit < math.inf:
                raise ContractError(f"max_episode_steps must be 1 or more, or None, not {limit:g}")
            wrapped = _declared_inside_wrappers(env)
            if limit:
                wrapped.pop("max_episode_steps", None)
            if threshold is not None:
                wrapped.pop("threshold", None)
            return _Facts(self._problem_of(env, int(limit or _LONGEST_EPISODE)), threshold, wrapped)

    def _problem_of(self, env: Any, horizon: int) -> Problem:
        observation_space = spaces.describe(env.observation_space, "observation")
        normalised = spaces.real_inputs(observation_space) if self.normalise_inputs else ()
        scale = np.array(self.scale_or(spaces.input_scale(env.observation_space)))
        scale[list(normalised)] = 1.0
        return Problem(
            observation_space=observation_space,
            action_space=spaces.describe(env.action_space, "action"),
            input_scale=tuple(scale.tolist()),
            normalised=normalised,
            actions=tuple(spaces.actions_of(env.action_space, self.action_limit)),
            horizon=horizon,
            noisy=True,
            needs_memory=self.needs_memory,
        )


def _declared(holders: Sequence[Any], *names: str) -> float | None:
    """The number in the first of these attributes that the first of these objects sets."""
    for holder, name in product(holders, names):
        value = getattr(holder, name, None)
        if value is not None:
            try:
                return float(value)
            except (TypeError, ValueError):
                raise ContractError(f"{name} must be a number, not {shown(value)}") from None
    return None


def _declared_inside_wrappers(env: Any) -> dict[str, Any]:
    """The settings that the layers of a wrapped environment declare. The outermost wins."""
    layers = list(layers_of(env))
    settings: dict[str, Any] = {}
    if len(layers) > 1:
        limit = _declared(layers, "max_episode_steps", "_max_episode_steps")  # as in `TimeLimit`
        if limit and math.isfinite(limit):
            settings["max_episode_steps"] = int(limit)
        threshold = _declared(layers, "reward_threshold")
        if threshold is not None and math.isfinite(threshold):
            settings["threshold"] = threshold
    return settings
