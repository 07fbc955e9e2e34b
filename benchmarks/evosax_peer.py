"""evosax on the swing-up in JAX, with a 5-10-1 network. Compiling and scoring aren't charged."""

import time
from functools import cache

import jax
import jax.numpy as jnp
from evosax.algorithms import CMA_ES, PGPE
from evosax.core.optimizer import clipup

from benchmarks import jax_peer

WIDTHS = [5, 10, 1]
POPULATION, UNSEEN = 48, 4_000
EPISODES = {False: 4, True: 16}  # by `hard`
INPUT_SCALE = (2.4, 4.0, 1.0, 1.0, 8.0)  # as evodb's task has it
MOST_SECONDS = 30
# Each method's options, and its first deviation.
METHODS = {
    CMA_ES: ({}, 0.3),
    PGPE: ({"optimizer": clipup(learning_rate=0.15, max_velocity=0.3)}, 0.2),
}
_SECONDS_BETWEEN_SCORES = 0.25


def seconds_to(mark: float, method: type, hard: bool, seed: int) -> float:
    """The CPU seconds until the search's centre reaches the mark on unseen starts.

    A search that doesn't is counted as if it did at `MOST_SECONDS`, which favours it.
    """
    first_state, generation, score = _compiled(method, hard)
    key = jax.random.key(seed)
    state, spent, due = first_state(key), 0.0, _SECONDS_BETWEEN_SCORES
    jax.block_until_ready(generation(*generation(state, key)))  # the second compiles again
    while spent < MOST_SECONDS:
        start = time.process_time()
        state, key = jax.block_until_ready(generation(state, key))
        spent += time.process_time() - start
        if spent >= due:
            due += _SECONDS_BETWEEN_SCORES
            if score(state) >= mark:
                return spent
    return spent


@cache
def _compiled(method: type, hard: bool):
    options, deviation = METHODS[method]
    zeros = jnp.zeros(jax_peer.size_of(WIDTHS))
    first_layer = jnp.repeat(1 / jnp.array(INPUT_SCALE), WIDTHS[1])
    gains = jnp.ones_like(zeros).at[: len(first_layer)].set(first_layer)
    search = method(population_size=POPULATION, solution=zeros, **options)
    settings = search.default_params.replace(std_init=deviation)
    ways = [
        jax_peer.swing_up(way, WIDTHS, EPISODES[hard], hard) for way in jax_peer.ways_for(WIDTHS)
    ]
    returns = max(ways, key=lambda way: jax_peer.timer(way, WIDTHS, POPULATION, 1)())

    @jax.jit
    def generation(state, key):
        key, asking, playing, telling = jax.random.split(key, 4)
        samples, state = search.ask(asking, state, settings)
        return search.tell(telling, samples, -returns(samples * gains, playing), state, settings)[
            0
        ], key

    unseen = jax_peer.swing_up(jax_peer.by_columns, WIDTHS, UNSEEN, hard)

    def score(state) -> float:
        return float(unseen((state.mean * gains)[None], jax.random.key(2**30))[0])

    return lambda key: search.init(key, zeros, settings), generation, score
