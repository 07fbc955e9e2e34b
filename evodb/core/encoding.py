"""The ways in which a team of genomes becomes a network.

An encoding is plain data and is recorded with the run, so a blueprint can be drawn, replayed or
exported without the code of the algorithm that made it. Each has `express(genomes, teams)`.
"""

from typing import TypeAlias

import msgspec

from evodb.core.dense import Dense
from evodb.core.graph import Graph
from evodb.core.mlp import Mlp
from evodb.core.problem import Problem
from evodb.core.text import shown
from evodb.core.vector import Vector

Encoding: TypeAlias = Dense | Graph | Mlp | Vector


def check_encoding(encoding: object, problem: Problem) -> None:
    """Raise ValueError unless the log can hold this encoding, and it fits the problem."""
    if not isinstance(encoding, Encoding):
        raise ValueError(
            f"encoding() must return an evodb.Dense, Graph, Mlp or Vector, not {shown(encoding)}"
        )
    name = type(encoding).__name__
    try:
        msgspec.json.decode(msgspec.json.encode(encoding), type=type(encoding))
    except (TypeError, msgspec.ValidationError) as error:
        raise ValueError(f"encoding() gave its {name} a wrong value: {error}") from None
    if isinstance(encoding, Vector):
        sizes = 0, 0, encoding.size
    else:
        sizes = len(encoding.input_scale), encoding.outputs, 0
    needed = problem.inputs, problem.outputs, len(problem.parameters)
    if sizes != needed:
        raise ValueError(
            f"the task needs (inputs, outputs, parameters) of {needed}, and the {name} that "
            f"encoding() returned has {sizes}"
        )
