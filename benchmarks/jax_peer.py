"""Rollouts in JAX on the CPU, in float32: the swing-up, and gymnax's environments.

XLA's speed depends much on how a network is written, so there are several ways, and the
benchmarks take the fastest. A state is a tuple of arrays (networks, episodes).
"""

import itertools
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

_MOST_UNROLLED_LINKS = 200


def by_matrices(layers, inputs):
    """Episodes are rows, as `vmap` has them."""
    values = jnp.stack(inputs, axis=-1)
    for weights, bias in layers[:-1]:
        values = jnp.tanh(values @ weights + bias[:, None])
    return list(jnp.moveaxis(values @ layers[-1][0] + layers[-1][1][:, None], -1, 0))


def by_columns(layers, inputs):
    """Episodes are the last axis, so that XLA vectorises over them."""
    values = jnp.stack(inputs, axis=1)
    for number, (weights, bias) in enumerate(layers, 1):
        values = jnp.einsum("nio,nie->noe", weights, values) + bias[:, :, None]
        values = jnp.tanh(values) if number < len(layers) else values
    return list(jnp.moveaxis(values, 1, 0))


def by_links(layers, inputs):
    """Every link is written out, so that XLA fuses the network with the physics."""
    for number, (weights, bias) in enumerate(layers, 1):
        inputs = [
            sum((weights[:, n, unit, None] * x for n, x in enumerate(inputs)), bias[:, unit, None])
            for unit in range(bias.shape[1])
        ]
        inputs = list(map(jnp.tanh, inputs)) if number < len(layers) else inputs
    return inputs


def ways_for(widths: list[int]) -> list[Callable]:
    """The ways to write a network with layers of these widths."""
    small = sum(a * b for a, b in itertools.pairwise(widths)) <= _MOST_UNROLLED_LINKS
    return [by_matrices, by_columns, by_links] if small else [by_matrices, by_columns]


def layers_of(vectors, widths):
    """The weights and the bias of each layer, from (networks, weights)."""
    layers, first = [], 0
    for before, units in itertools.pairwise(widths):
        block = vectors[:, first : first + (before + 1) * units].reshape(-1, before + 1, units)
        layers.append((block[:, :-1], block[:, -1]))
        first += (before + 1) * units
    return layers


def size_of(widths: list[int]) -> int:
    """How many weights such a network has."""
    return sum((before + 1) * units for before, units in itertools.pairwise(widths))


def swing_up(network, widths, episodes, hard=False):
    """A function from (networks, weights) and a key to each network's mean return."""

    def returns(vectors, key):
        layers = layers_of(vectors, widths)
        if hard:
            reach = jnp.array([2.4, 10, np.pi / 2, 10])[:, None]
            noise = reach * jax.random.uniform(key, (4, episodes), minval=-1)
        else:
            noise = 0.2 * jax.random.normal(key, (4, episodes))
        zeros = jnp.zeros((len(vectors), episodes))
        start = tuple(zeros + row for row in noise.at[2].add(np.pi))

        def step(carried, _):
            (x, v, t, w), s, c, alive, total = carried
            f = 10 * jnp.clip(network(layers, [x, v, c, s, w])[0], -1, 1)
            dv = (14.73 * s * c - 0.6 * w * w * s + 4 * f - 0.4 * v) / (4 - 1.5 * c * c)
            dw = (58.92 * s - 0.9 * w * w * s * c + 6 * (f - 0.1 * v) * c) / (2.4 - 0.9 * c * c)
            x, v, t, w = x + 0.01 * v, v + 0.01 * dv, t + 0.01 * w, w + 0.01 * dw
            s, c = jnp.sin(t), jnp.cos(t)
            total += jnp.where(alive, (c + 1) / 2 * jnp.cos(np.pi / 4.8 * x), 0)
            return ((x, v, t, w), s, c, alive & (abs(x) <= 2.4), total), None

        first = start, jnp.sin(start[2]), jnp.cos(start[2]), zeros == 0, zeros
        return jax.lax.scan(step, first, length=1_000)[0][-1].mean(axis=1)

    return jax.jit(returns)


def gymnax_task(name, network, widths, episodes, horizon):
    """The same for one of gymnax's environments, stepped without its costly automatic reset."""
    import gymnax

    env, settings = gymnax.make(name)
    discrete = hasattr(env.action_space(settings), "n")

    def returns(vectors, key):
        layers, shape = layers_of(vectors, widths), (len(vectors), episodes)
        first = jax.vmap(env.reset_env, (0, None))(jax.random.split(key, episodes), settings)
        first = jax.tree.map(lambda each: jnp.broadcast_to(each, (shape[0], *each.shape)), first)
        step_all = jax.vmap(
            jax.vmap(lambda state, action: env.step_env(key, state, action, settings))
        )

        def step(carried, _):
            seen, state, alive, total = carried
            outputs = jnp.stack(network(layers, list(jnp.moveaxis(seen, -1, 0))), axis=-1)
            seen, state, reward, done, *_ = step_all(
                state, outputs.argmax(-1) if discrete else outputs
            )
            return (
                seen,
                state,
                alive & ~done,
                total + jnp.where(alive, reward.reshape(shape), 0),
            ), None

        start = (*first, jnp.ones(shape, bool), jnp.zeros(shape))
        return jax.lax.scan(step, start, length=horizon)[0][-1].mean(axis=1)

    return jax.jit(returns)


def timer(returns, widths, networks: int, steps_each: int) -> Callable[[], float]:
    """A function that gives the steps a CPU second of one generation. It is compiled already."""
    key = jax.random.key(0)
    vectors = 0.1 * jax.random.normal(key, (networks, size_of(widths)))

    def speed() -> float:
        start = time.process_time()
        returns(vectors, key).block_until_ready()
        return networks * steps_each / (time.process_time() - start)

    speed()
    return speed
