"""Decoding a network's outputs into actions. Exported controllers copy `decode`."""

from collections.abc import Sequence
from typing import Any

from evodb.compiled.jit import inline
from evodb.core.arrays import Floats, Ints
from evodb.core.problem import Action, Choice, Continuous

CONTINUOUS = 0
BUTTON = -1


def action_codes(actions: Sequence[Action]) -> tuple[list[int], list[float]]:
    """The `kinds` and `ranges` that describe these actions to `decode`."""
    kinds: list[int] = []
    ranges: list[float] = []
    for action in actions:
        if isinstance(action, Continuous):
            kinds.append(CONTINUOUS)
            ranges += [action.centre, action.span]
        else:
            kinds.append(action.options if isinstance(action, Choice) else BUTTON)
            ranges += [0.0, 0.0]
    return kinds, ranges


def decided(actions: Sequence[Action], outputs: Floats) -> tuple[float | int | bool, ...]:
    """A float, an index or a bool for each action, from a network's outputs (outputs)."""
    decisions: Any = [0.0] * len(actions)
    arguments: Any = *action_codes(actions), range(len(outputs)), outputs.tolist()
    decode(*arguments, decisions)  # type: ignore[call-arg]
    return tuple(decisions)


@inline
def decode(
    kinds: Ints, ranges: Floats, output_slots: Ints, slots: Floats, decisions: Floats
) -> None:
    """Write a float, an index or a bool for each action into `decisions` (actions).

    kinds (actions): CONTINUOUS, BUTTON, or a choice's number of options.
    ranges (2 * actions): each continuous action's centre and span.
    output_slots (outputs): where `slots` holds the network's outputs.
    """
    output = 0
    for action in range(len(kinds)):
        kind = kinds[action]
        first = slots[output_slots[output]]
        if kind == CONTINUOUS:
            decisions[action] = ranges[2 * action] + ranges[2 * action + 1] * (first - 0.5)
        elif kind == BUTTON:
            decisions[action] = first > 0.5
        else:
            best = 0
            for option in range(1, kind):
                if slots[output_slots[output + option]] > slots[output_slots[output + best]]:
                    best = option
            decisions[action] = best
        output += max(kind, 1)
