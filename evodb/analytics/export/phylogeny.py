"""Lineage for other tools: the ALife standard's phylogeny table, and Graphviz's DOT."""

from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from evodb.analytics.lineage.relatives import STREAM, LineageGraph
from evodb.analytics.lineage.results import Decision, Family, Kind, Relative
from evodb.core.arrays import ID, Ints
from evodb.core.text import printable, readable
from evodb.store.log import RunLog

_STANDARD_HEADERS = ("id", "ancestor_list", "origin_time", "destruction_time")
_ALIFE_HEADERS = (*_STANDARD_HEADERS, "operator", "fitness", "horizon")
_AT_A_TIME = 100_000


def write_alife(file: BinaryIO, log: RunLog, graph: LineageGraph, kind: Kind, ids: Ints) -> None:
    """Write a row for each of the ids. Times are generations, and the living have no end."""
    from evodb.analytics.csv_writer import columns_of, write_csv  # it loads Arrow's kernels

    last_seen = _last_seen(log, kind)

    def row(each: Relative) -> tuple[object, ...]:
        end = max(int(last_seen[each.id]), each.generation)
        ancestors = f"[{','.join(map(str, each.parents))}]"
        destruction = end if end < log.totals["generations"] else None
        times = each.generation, destruction
        return each.id, ancestors, *times, each.operator, each.fitness, each.horizon

    parts = (ids[start : start + _AT_A_TIME] for start in range(0, len(ids), _AT_A_TIME))
    batches = (columns_of(map(row, graph.relatives(kind, part))) for part in parts)
    write_csv(file, _ALIFE_HEADERS, batches)


def dot_lines(title: Sequence[str], family: Family, trees: Mapping[int, Decision]) -> Iterator[str]:
    """A graph under the lines of `title`. Its root is bold, and second parents are dashed.

    The root's decision `trees`, by genotype, stand beside it in a box each.
    """
    everyone = sorted([family.root, *family.relatives], key=lambda each: each.id)
    present = {each.id for each in everyone}
    yield f"digraph lineage {{\n  label={_quoted(*title)};\n  labelloc=t;\n"
    yield "  node [shape=box, style=rounded];\n"
    for each in everyone:
        style = ", penwidth=3" if each is family.root else ""
        yield f"  {each.id} [label={_label(each)}{style}];\n"
        for parent, style in zip(each.parents, ("", " [style=dashed]"), strict=False):
            if parent in present:
                yield f"  {parent} -> {each.id}{style};\n"
    for member, tree in trees.items():
        yield f'  subgraph cluster_{member} {{\n    label="decision tree {member}";\n'
        yield from _branch_lines(tree, f"tree_{member}")
        yield "  }\n"
    yield "}\n"


def _branch_lines(decision: Decision, name: str) -> Iterator[str]:
    shape = "box" if decision.branches else "ellipse"
    yield f"    {name} [label={_quoted(decision.label)}, shape={shape}];\n"
    for branch, answer in zip(decision.branches, ("yes", "no"), strict=False):
        yield f"    {name} -> {name}_{answer} [label={answer}];\n"
        yield from _branch_lines(branch, f"{name}_{answer}")


def _last_seen(log: RunLog, kind: Kind) -> Ints:
    """For each id, the last generation that it was tried or ranked in, or survived into."""
    seen = np.zeros(log.totals[STREAM[kind]] + 1, ID)
    if kind == "genotype":
        for rows in log.scan("selections"):
            ranked = rows.table
            np.maximum.at(seen, ranked["genotype"], ranked["generation"] + ranked["survived"])
        return seen
    for rows in log.scan("trials"):
        # A champion is still validated after the population has dropped it, even by a restart.
        training = ~rows.table["test"]
        np.maximum.at(seen, rows.table["blueprint"][training], rows.table["generation"][training])
    for rows in log.scan("generations"):
        kept = rows.table.lists("kept")
        np.maximum.at(seen, kept.values, rows.table["generation"].repeat(kept.lengths) + 1)
    return seen


def _label(relative: Relative) -> str:
    lines = [
        f"{relative.kind} {relative.id}",
        f"{relative.operator}, generation {relative.generation}",
    ]
    if relative.fitness is not None:
        lines.append(f"best fitness {readable(relative.fitness)}{relative.horizon_text}")
    return _quoted(*lines)


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
