"""What changed between two genomes that are text, lists or dicts."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from evodb.analytics.lineage.results import Edit, Individual
from evodb.core.text import counted

_TOKEN = re.compile(r"\w+(?:\.\d+)?|\s+|.", re.DOTALL)
_MOST_COMPARISONS = 250_000  # in one alignment. Beyond it, a changed stretch is taken whole.
_DEEPEST = 100


def add_edits(genotype: Individual, genomes: list[Any]) -> None:
    """Fill in its `data` and `edits`. `genomes` are its own, and then those of its parents."""
    own, *inherited = genomes
    genotype.data = as_text(own)
    change = f"{counted(len(genotype.data), 'character')}, and no parent"
    if inherited:
        options = [list(edits_between(parent, own)) for parent in inherited]
        genotype.edits = min(options, key=_size)
        parent = genotype.parents[options.index(genotype.edits)].id
        edits = counted(len(genotype.edits), "edit")
        change = f"{edits} from {parent}" if genotype.edits else f"a copy of {parent}"
    if not genotype.genes:
        genotype.change, genotype.dropped = change, []


def _size(edits: list[Edit]) -> int:
    return sum(len(edit.before or "") + len(edit.after or "") for edit in edits)


def edits_between(parent: Any, child: Any, place: str = "", depth: int = 0) -> Iterator[Edit]:
    """The edits that turn the parent into the child, in the order of their places."""
    if depth < _DEEPEST and isinstance(parent, dict) and isinstance(child, dict):
        for key in parent | child:
            inner = f"{place}.{key}" if place else key
            if key in parent and key in child:
                yield from edits_between(parent[key], child[key], inner, depth + 1)
            elif key in parent:
                yield Edit(inner, as_text(parent[key]), None)
            else:
                yield Edit(inner, None, as_text(child[key]))
    elif depth < _DEEPEST and isinstance(parent, list) and isinstance(child, list):
        yield from _list_edits(parent, child, place, depth)
    elif isinstance(parent, str) and isinstance(child, str) and not place:
        yield from _text_edits(parent, child)
    elif _json(parent) != _json(child):  # NaN equals NaN here, and 1 isn't true
        yield Edit(place or "all", as_text(parent), as_text(child))


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _list_edits(parent: list[Any], child: list[Any], place: str, depth: int) -> Iterator[Edit]:
    """Lists of one length line up by position, and others by what they have in common."""
    stretches = [(range(len(parent)), range(len(child)))]
    if len(parent) != len(child):
        stretches = _changed_stretches(list(map(_json, parent)), list(map(_json, child)))
    for old, new in stretches:
        for was, now in zip(old, new, strict=False):
            yield from edits_between(parent[was], child[now], f"{place}[{now}]", depth + 1)
        yield from (Edit(f"{place}[{at}]", as_text(parent[at]), None) for at in old[len(new) :])
        yield from (Edit(f"{place}[{at}]", None, as_text(child[at])) for at in new[len(old) :])


def _text_edits(parent: str, child: str) -> Iterator[Edit]:
    """By words and signs, or by letters in a text that is one word, such as a string of bits."""
    before, after = _TOKEN.findall(parent), _TOKEN.findall(child)
    if len(before) <= 1 and len(after) <= 1:
        before, after = list(parent), list(child)
        if len(parent) == len(child):
            pairs = enumerate(zip(parent, child, strict=True))
            yield from (Edit(f"character {at}", *pair) for at, pair in pairs if pair[0] != pair[1])
            return
    at = done = 0
    for old, new in _changed_stretches(before, after):
        at += sum(map(len, after[done : new.start]))
        done = new.start
        was, now = "".join(before[old.start : old.stop]), "".join(after[new.start : new.stop])
        yield Edit(f"character {at}", was or None, now or None)


def _changed_stretches(before: Sequence[str], after: Sequence[str]) -> list[tuple[range, range]]:
    """The positions in each of every stretch in which they differ."""
    shortest = min(len(before), len(after))
    start = next((at for at in range(shortest) if before[at] != after[at]), shortest)
    left = shortest - start
    end = next((at for at in range(left) if before[-1 - at] != after[-1 - at]), left)
    old, new = range(start, len(before) - end), range(start, len(after) - end)
    if len(old) * len(new) > _MOST_COMPARISONS:
        return [(old, new)]
    middles = before[old.start : old.stop], after[new.start : new.stop]
    steps = SequenceMatcher(None, *middles, autojunk=False).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]
