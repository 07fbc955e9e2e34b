"""Wieland's cart with two poles.

A state is (x, x', long angle, its rate, short angle, its rate), in metres, radians and seconds.
"""

from typing import TypeAlias

from evodb.compiled.jit import inline
from evodb.compiled.maths import sin_cos

State: TypeAlias = tuple[float, float, float, float, float, float]

GRAVITY = -9.8
CART_MASS = 1.0
LONG_MASS, SHORT_MASS = 0.1, 0.01
LONG_HALF_LENGTH, SHORT_HALF_LENGTH = 0.5, 0.05
HINGE_FRICTION = 2e-6
CART_FRICTION = 5e-4
TIME_STEP = 0.01
FORCE_SPAN = 20.0


def force_of(output: float) -> float:
    """The force in newtons for a network's output in [0, 1]."""
    return FORCE_SPAN * (output - 0.5)


@inline
def _pole(angle: float, rate: float, mass: float, half_length: float) -> tuple[float, ...]:
    """The pole's force on the cart, its effective mass, its cosine, and Wieland's h."""
    sin, cos = sin_cos(angle)
    h = (HINGE_FRICTION / (mass * half_length)) * rate + GRAVITY * sin
    force = (mass * half_length) * rate * rate * sin + (0.75 * mass) * cos * h
    return force, mass - (0.75 * mass) * cos * cos, cos, h


@inline
def _rates(state: State, force: float, cart_friction: float) -> State:
    _, speed, long_angle, long_rate, short_angle, short_rate = state
    long_force, long_mass, long_cos, long_h = _pole(
        long_angle, long_rate, LONG_MASS, LONG_HALF_LENGTH
    )
    short_force, short_mass, short_cos, short_h = _pole(
        short_angle, short_rate, SHORT_MASS, SHORT_HALF_LENGTH
    )
    push = long_force + short_force
    if cart_friction:
        push = push - cart_friction * (1.0 if speed > 0.0 else -1.0 if speed < 0.0 else 0.0)
    acceleration = (force + push) / (CART_MASS + long_mass + short_mass)
    return (
        speed,
        acceleration,
        long_rate,
        (-0.75 / LONG_HALF_LENGTH) * (acceleration * long_cos + long_h),
        short_rate,
        (-0.75 / SHORT_HALF_LENGTH) * (acceleration * short_cos + short_h),
    )


@inline
def _plus(a: State, factor: float, b: State) -> State:
    return (
        a[0] + factor * b[0],
        a[1] + factor * b[1],
        a[2] + factor * b[2],
        a[3] + factor * b[3],
        a[4] + factor * b[4],
        a[5] + factor * b[5],
    )


@inline
def euler(state: State, force: float, cart_friction: float) -> State:
    """One explicit Euler step."""
    return _plus(state, TIME_STEP, _rates(state, force, cart_friction))


@inline
def runge_kutta(state: State, force: float, cart_friction: float) -> State:
    """Two fourth-order steps with the force held."""
    for _ in range(2):
        rates = total = _rates(state, force, cart_friction)
        for reach, weight in ((0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
            rates = _rates(_plus(state, reach * TIME_STEP, rates), force, cart_friction)
            total = _plus(total, weight, rates)
        state = _plus(state, TIME_STEP / 6, total)
    return state


def standing(state: State, half_track: float, max_angle: float) -> bool:
    """Whether the cart is on the track and both poles are up."""
    return abs(state[0]) <= half_track and abs(state[2]) <= max_angle and abs(state[4]) <= max_angle


def whole_state(state: State) -> tuple[float, ...]:
    """An observation of all six variables."""
    return state


def positions(state: State) -> tuple[float, ...]:
    """An observation without velocities: x and the two angles."""
    return state[0], state[2], state[4]
