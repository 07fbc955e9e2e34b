"""All that an algorithm may know about a task."""

import math

from msgspec import Struct, convert, to_builtins

from evodb.core.plain import make_fields_plain
from evodb.core.spaces import Space


class Continuous(Struct, frozen=True, tag="continuous", tag_field="kind"):
    """One output in [0, 1], read as `centre + span * (output - 0.5)`."""

    centre: float
    span: float

    @property
    def outputs(self) -> int:
        """How many of a network's outputs it takes."""
        return 1


class Choice(Struct, frozen=True, tag="choice", tag_field="kind"):
    """One output an option. The largest wins, and the first of equals."""

    options: int

    @property
    def outputs(self) -> int:
        """How many of a network's outputs it takes."""
        return self.options


class Button(Struct, frozen=True, tag="button", tag_field="kind"):
    """One output, pressed when above 0.5."""

    @property
    def outputs(self) -> int:
        """How many of a network's outputs it takes."""
        return 1


Action = Continuous | Choice | Button


class Problem(Struct, frozen=True, kw_only=True):
    """The shape of a task.

    input_scale: for each input, the size of a large value. Encodings divide by it.
    actions: what the outputs mean, in their order.
    horizon: the most steps that an episode of an ordinary trial lasts.
    bias: the value of the constant input, for networks that have one.
    noisy: results vary with the seed, so an old fitness is out of date and champions are validated.
    needs_memory: the observation hides state that a controller must infer.
    symmetric: negating the observation negates the right action. With one action, the defaults
        then start with a faint bias.
    observation_space: how an observation becomes the inputs. None if it is the inputs.
    action_space: how the decoded actions become what the task takes. None if it takes them as is.
    normalised: the positions of the inputs that are standardised by their running statistics.
    parameters: where the search starts, if the task takes a vector of this length in place of a
        network. It then has no inputs or actions.
    input_names, action_names: a name for each, or none, for replays and exported controllers.
    """

    input_scale: tuple[float, ...] = ()
    actions: tuple[Action, ...] = ()
    horizon: int
    bias: float = 1.0
    noisy: bool = False
    needs_memory: bool = False
    symmetric: bool = False
    observation_space: Space | None = None
    action_space: Space | None = None
    normalised: tuple[int, ...] = ()
    parameters: tuple[float, ...] = ()
    input_names: tuple[str, ...] = ()
    action_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("input_scale", "actions", "input_names", "action_names"):
            if isinstance(getattr(self, name), Action | str | int | float):
                raise ValueError(f"a Problem's {name} must be a tuple. For one item, write (item,)")
        make_fields_plain(self)
        if any(isinstance(action, type) for action in self.actions):
            raise ValueError("a Problem's actions must be instances: write Button(), not Button")

    @property
    def inputs(self) -> int:
        """How many inputs a network has, without any bias."""
        return len(self.input_scale)

    @property
    def outputs(self) -> int:
        """How many outputs a network has."""
        return sum(action.outputs for action in self.actions)

    @property
    def is_noisy_control(self) -> bool:
        """Whether it is noisy and shows its whole state through standardised inputs."""
        return self.noisy and bool(self.normalised) and not self.needs_memory

    @property
    def makes_only_choices(self) -> bool:
        """Whether it has actions, and none of them is continuous."""
        continuous = [isinstance(action, Continuous) for action in self.actions]
        return bool(continuous) and not any(continuous)

    def plain(self) -> "Problem":
        """As the log will give it back: a user's may hold lists, and numpy's numbers."""
        return convert(to_builtins(self, enc_hook=lambda value: value.tolist()), Problem)

    def check(self) -> None:
        """Raise ValueError unless it describes either a network or a vector."""
        if self.parameters:
            if self.inputs or self.outputs or not all(map(math.isfinite, self.parameters)):
                raise ValueError("a Problem needs finite parameters, and then no inputs or actions")
        elif not (self.inputs and self.outputs and all(0 < s < math.inf for s in self.input_scale)):
            raise ValueError("a Problem needs actions, and a positive, finite scale for each input")
        for action in self.actions:
            if isinstance(action, Continuous) and not math.isfinite(action.centre + action.span):
                raise ValueError(f"an action needs a finite centre and span, not {action}")
            if not action.outputs > 0:
                raise ValueError(f"an action needs one option or more, not {action}")
        named = {
            "input": (self.input_names, self.inputs),
            "action": (self.action_names, len(self.actions)),
        }
        for what, (names, count) in named.items():
            if names and not (
                len(set(names)) == len(names) == count and "".join(names).isprintable()
            ):
                raise ValueError(
                    f"{what}_names needs {count} different, printable names, one for each {what}"
                )
