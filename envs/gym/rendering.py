"""Taking an environment's own pictures while an episode is played."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from evodb.core.scenes import Picture, ShowPicture
from evodb.core.text import shown
from evodb.envs.gym.reading import parts_of_step
from evodb.errors import BadInput

MODE = "rgb_array"


def offers_pictures(env: Any) -> bool:
    """Whether it lists the mode in which `render` returns pixels."""
    return MODE in (getattr(env, "metadata", None) or {}).get("render_modes", ())


@contextmanager
def without_devices() -> Iterator[None]:
    """Keep pygame from looking for a screen and a sound card, and from complaining of none."""
    unset = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


class Camera:
    """Stands in for an environment, and shows its pictures after the chosen steps of one episode.

    That is the episode that follows `skipped` others. Step 0 is its start.
    """

    def __init__(self, env: Any, skipped: int, steps: Collection[int], show: ShowPicture) -> None:
        self._env = env
        self._resets_left = skipped + 1
        self._wanted = frozenset(steps)
        self._show = show
        self._step = 0
        self._score = 0.0

    def reset(self, *, seed: int) -> Any:
        """What the environment's `reset` returns."""
        returned = self._env.reset(seed=seed)
        self._resets_left -= 1
        self._step, self._score = 0, 0.0
        self._take_picture()
        return returned

    def step(self, action: Any) -> Any:
        """What the environment's `step` returns."""
        returned = self._env.step(action)
        self._step += 1
        self._score += parts_of_step(returned)[1]
        self._take_picture()
        return returned

    def _take_picture(self) -> None:
        if self._resets_left or self._step not in self._wanted:
            return
        try:
            rendered = self._env.render()
        except DependencyNotInstalled as error:  # its message has the command
            raise BadInput(f"The environment can't render: {error}") from error
        except Exception as error:
            if type(error).__module__.partition(".")[0] != "mujoco":
                raise
            raise BadInput(
                f"MuJoCo can't render: {str(error).rstrip('.')}. Without a screen, set the "
                "environment variable MUJOCO_GL to egl or osmesa."
            ) from error
        pixels = np.asarray(rendered)
        if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
            raise BadInput(
                "The environment's render() must return an array of uint8 with the shape "
                f"(height, width, 3), not {shown(rendered)}."
            )
        pace = self._env.metadata.get("render_fps")
        self._show(self._step, Picture(pixels, self._score, pace))
