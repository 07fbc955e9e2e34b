"""The tables that a journal's entries come to at a commit."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from evodb.core.arrays import ID, Ints, Ragged, offsets_of
from evodb.core.columns import Operator, count_species, gene_columns, metric_rows, operator_column
from evodb.core.conditions import Conditions
from evodb.core.genomes import Genomes
from evodb.core.metrics import metric_columns, one_nan
from evodb.core.population import Blueprints, Closing
from evodb.core.rows import COUNTED, Column, Stream, Table
from evodb.core.samples import SampledWeights, SampleRecipe
from evodb.core.task import Results


def table_of(stream: Stream, entries: list[tuple[Any, ...]]) -> Table:
    """A stream's rows. An entry is a stream, a generation, a count, and its builder's fields."""
    _, generations, counts, *fields = zip(*entries, strict=True)
    repeats = np.array(1 if stream == "generations" else counts)
    columns = _BUILDERS[stream](repeats, *fields)
    return Table({"generation": np.array(generations, ID).repeat(repeats), **columns})


def _descent(
    counts: Ints, operators: Sequence[Operator], parent_a: Sequence[Ints], parent_b: Sequence[Ints]
) -> dict[str, Column]:
    return {
        "parent_a": np.concatenate(parent_a),
        "parent_b": np.concatenate(parent_b),
        "operator": operator_column(operators, counts.tolist()),
    }


def _genotypes(counts: Ints, parts: Sequence[Genomes], *descent: Any) -> dict[str, Column]:
    genomes = Genomes.join(parts)
    genes = gene_columns(genomes)
    if any(part.recipes for part in parts):
        recipes = [recipe for part in parts for recipe in part.recipes or _as_recipes(part)]
        genes["weights"] = SampledWeights(recipes, genomes.weights)
    return {**_descent(counts, *descent), **genes}


def _as_recipes(genomes: Genomes) -> list[SampleRecipe]:
    """Each genome as a centre without noise, so that it can share a batch with samples."""
    weights = Ragged(genomes.lengths, genomes.weights)
    return [SampleRecipe(weights.row(row), np.zeros(1), 0) for row in range(len(genomes))]


def _blueprints(counts: Ints, members: Sequence[Ints], *descent: Any) -> dict[str, Column]:
    return {**_descent(counts, *descent), "members": Ragged.of_blocks(members)}


def _trials(
    counts: Ints,
    tried: Sequence[Blueprints],
    results: Sequence[Results],
    tests: Sequence[bool],
    verdicts: Sequence[Any],
    conditions: Sequence[Any],
) -> dict[str, Column]:
    fitnesses, episodes, steps, solved, *_, metrics = zip(*results, strict=True)
    fitness = one_nan(np.concatenate(fitnesses))
    test, valid = np.array(tests).repeat(counts), np.isfinite(fitness)
    members, returns = Ragged.of_blocks([b.members for b in tried]), Ragged.of_blocks(episodes)
    if not (earns := valid & ~test).all():
        members = Ragged(members.lengths * earns, members.values[earns.repeat(members.lengths)])
    flags = {"solved": np.concatenate(solved, dtype=np.bool_) & valid}
    if verdicts[0] is not None:
        flags = {"solved": np.concatenate(verdicts), "passed": flags["solved"]}
    return {
        "blueprint": np.concatenate([b.ids for b in tried], dtype=ID),
        "fitness": fitness,
        "steps": np.concatenate(steps, dtype=np.int64),
        **flags,
        "test": test,
        "credits": members.lengths,
        # Single values come before lists, as they do when a batch is read back.
        **({} if conditions[0] is None else _conditions(counts, conditions, results)),
        "episodes": Ragged(returns.lengths, one_nan(returns.values)),
        "credited": Ragged(members.lengths, members.values.astype(ID, copy=False)),
        **(
            metric_columns([each or {} for each in metrics], counts.tolist())
            if any(metrics)
            else {}
        ),
    }


def _conditions(
    counts: Ints, conditions: Sequence[Conditions], results: Sequence[Results]
) -> dict[str, Column]:
    sizes = counts.tolist()
    draws = (each.draws or [0] * size for each, size in zip(conditions, sizes, strict=True))
    halfway = np.full(sum(sizes), np.nan)
    lengths, moments = np.zeros(len(halfway), np.int32), [np.empty(0)]
    for each, (start, stop) in zip(results, pairwise(offsets_of(counts).tolist()), strict=True):
        if each.halfway is not None:
            halfway[start:stop] = each.halfway
        if each.moments is not None:
            lengths[start:stop] = each.moments.shape[1]
            moments.append(each.moments.ravel())
    return {
        "draw": np.fromiter(chain.from_iterable(draws), np.int32),
        "horizon": np.array([each.horizon for each in conditions], np.int32).repeat(counts),
        "halfway": one_nan(halfway),
        "moments": Ragged(lengths, np.concatenate(moments)),
    }


def _selections(counts: Ints, closings: Sequence[Closing], *_: Any) -> dict[str, Column]:
    return {
        "genotype": np.concatenate([closing.genotypes for closing in closings]),
        "fitness": one_nan(np.concatenate([closing.fitness for closing in closings])),
        "survived": np.concatenate([closing.survived for closing in closings]),
        "species": np.concatenate([closing.species for closing in closings]),
    }


def _generations(
    counts: Ints,
    closings: Sequence[Closing],
    totals: Sequence[list[int]],
    began: Sequence[int],
    diversity: Sequence[float],
) -> dict[str, Column]:
    return {
        **dict(zip(COUNTED, np.array(totals, np.int64).T.copy(), strict=True)),
        "began": np.array(began, np.int64),
        "diversity": np.array(diversity, np.float64),
        "species": np.array([count_species(closing.species) for closing in closings], ID),
        "kept": Ragged.of_lists([closing.blueprints.ids for closing in closings]),
        "kept_fitness": Ragged.of_lists([closing.blueprint_fitness for closing in closings]),
        "memory": Ragged.of_bytes([closing.memory for closing in closings]),
    }


_BUILDERS: dict[Stream, Callable[..., dict[str, Column]]] = {
    "genotypes": _genotypes,
    "blueprints": _blueprints,
    "trials": _trials,
    "selections": _selections,
    "metrics": lambda _, metrics: metric_rows(metrics),
    "generations": _generations,
}
