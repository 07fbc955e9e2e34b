"""Running a function's blocks for all lanes: both sides of each branch, and loops in step."""

from collections import defaultdict
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple, Protocol, TypeAlias

from evodb.compiled.lanes import NO_FAULT
from evodb.compiled.vectoriser.bytecode import Body
from evodb.compiled.vectoriser.code import VECTORS, Code, Mark, Unsupported, Value
from evodb.compiled.vectoriser.merging import NOTHING, Heap, Joiner, Slot, choosing, mapped
from evodb.compiled.vectoriser.numbers import (
    FAULT,
    KINDS,
    Lanes,
    branch_if_any,
    fail_if,
    kind_of,
    load,
    select,
    store,
)

END = -1  # the label that a `return` leads to
PASSES = "%passes"  # through loops, by each lane in this step
MOST_PASSES = 10_000_000
_MOST_UNROLLED_LINES = 1_000
_MOST_ATTEMPTS = 50


class Path(NamedTuple):
    """The lanes that have come one way through a function, and the values that they have.

    share: halved at each branch and summed where ways meet. At 1, all lanes are together again.
    """

    mask: Value
    share: Fraction
    variables: dict[str, Value]
    heap: Heap


Arrivals: TypeAlias = defaultdict[int, list[Path]]
"""The paths that wait at each label."""


class Blocks(Protocol):
    """What runs the statements."""

    def run_block(self, label: int, path: Path) -> list[tuple[int, Path]]:
        """The paths that leave the block, each with the label that it goes to."""

    def passes_left(self, label: int, path: Path) -> int | None:
        """Of the loop that starts at this label, if it is a `for` loop of known length."""


class Flow:
    """One call of a function. `outer` is the mask of the statement that calls it."""

    def __init__(self, code: Code, body: Body, blocks: Blocks, outer: Value) -> None:
        self._code, self._body, self._blocks, self._outer = code, body, blocks, outer

    def run(self, start: Path) -> Path | None:
        """The path at the function's end, or None if every way raises."""
        ends = self._run(self._body.order, start, in_loop=False)[END]
        return self._joined(END, ends) if ends else None

    def _run(self, labels: list[int], start: Path, *, in_loop: bool) -> Arrivals:
        """Run each block once. What is left goes out of them, or back to the first."""
        waiting: Arrivals = defaultdict(list, {labels[0]: [start]})
        for label in labels:
            if not waiting.get(label):
                continue
            path = self._joined(label, waiting.pop(label))
            if label in self._body.loops and not (in_loop and label == labels[0]):
                leaving = self._loop(label, path)
            else:
                leaving = self._blocks.run_block(label, path)
            for target, onward in leaving:
                waiting[target].append(onward)
        return waiting

    def _joined(self, label: int, paths: list[Path]) -> Path:
        live = self._body.live.get(label)
        if live is not None:
            paths = [p._replace(variables={n: p.variables.get(n) for n in live}) for p in paths]
        path = reduce(partial(_join, self._code), paths)
        return path._replace(mask=True) if path.share == 1 else path

    def _pass(self, first: int, path: Path) -> tuple[Path | None, Arrivals]:
        """One pass of a loop: the path that goes round again, and those that leave."""
        leaving = self._run(self._body.loops[first], path, in_loop=True)
        again = leaving.pop(first, None)
        return self._joined(first, again) if again else None, leaving

    def _loop(self, first: int, start: Path) -> list[tuple[int, Path]]:
        """A short `for` loop is written out pass by pass, and so is one that builds a list."""
        code, passes = self._code, self._blocks.passes_left(first, start)
        if passes is None:
            return self._repeat(first, start)
        left: list[tuple[int, Path]] = []
        path: Path | None = start
        lines_before = len(code.lines)
        while path:
            is_first = path is start
            path, leaving = self._pass(first, path)
            left += [(label, each) for label, paths in leaving.items() for each in paths]
            lines = max(len(code.lines) - lines_before, 1) * passes
            if path and is_first and passes > 2 and lines > _MOST_UNROLLED_LINES:
                mark = code.mark()
                try:
                    return left + self._repeat(first, path)
                except Unsupported:
                    code.undo(mark)
        return left

    def _repeat(self, first: int, start: Path) -> list[tuple[int, Path]]:
        """A real loop. Each attempt finds more values that change in it, until none is new."""
        code, mark = self._code, self._code.mark()
        model = start
        for _ in range(_MOST_ATTEMPTS):
            slots = _mapped_path(model, lambda part: _with_address(code, part))
            top, done = code.name(), code.name()
            going = code.variable(bool)
            _save(code, slots, start)
            store(code, bool, going, self._outer & start.mask)
            before = code.mark()
            with code.changed(loops=code.loops + 1):
                again, leaving = self._pass(first, self._enter(slots, going, top, done))
            model, changed = _widened(code, model, again) if again else (model, False)
            if changed:
                code.undo(mark)
                continue
            exits = {
                label: _kept(code, self._joined(label, paths), before)
                for label, paths in leaving.items()
                if paths
            }
            if again:
                _save(code, slots, again)
            store(code, bool, going, again.mask if again else False)
            code.do(f"br label {top}")
            code.label(done)
            code.known = before.known
            share = start.share / max(len(exits), 1)
            return [
                (label, _loaded(code, path)._replace(share=share)) for label, path in exits.items()
            ]
        raise Unsupported("a value grows with each pass of this loop. Give it a fixed size")

    def _enter(self, slots: Path, going: str, top: str, done: str) -> Path:
        """Begin a pass for the lanes that go on. A lane with a fault is dropped."""
        code, inside = self._code, self._code.name()
        code.do(f"br label {top}")
        code.label(top)
        mask = load(code, bool, going) & (load(code, float, FAULT) == NO_FAULT)
        branch_if_any(code, mask, inside, done)
        code.label(inside)
        passes = load(code, float, PASSES) + mask
        store(code, float, PASSES, passes)
        with code.changed(mask=mask):
            message = f"this loop didn't end: one step made {MOST_PASSES:,} passes through loops"
            fail_if(code, passes > MOST_PASSES, message)
        # Half, because a lane may have left in an earlier pass.
        return _loaded(code, slots)._replace(mask=mask, share=slots.share / 2)


def _join(code: Code, a: Path, b: Path) -> Path:
    choose = choosing(code, a.mask, a.heap, b.heap)
    names = sorted(a.variables.keys() | b.variables.keys())
    variables = {name: choose(a.variables.get(name), b.variables.get(name)) for name in names}
    heap = a.heap | b.heap
    heap.update({key: choose(a.heap[key], b.heap[key]) for key in a.heap if key in b.heap})
    return Path(a.mask | b.mask, a.share + b.share, variables, heap)


def _mapped_path(path: Path, change: Value) -> Path:
    variables = dict(sorted(path.variables.items()))  # so that the code is the same in any process
    return path._replace(variables=mapped(variables, change), heap=mapped(path.heap, change))


def _walk(joiner: Joiner, model: Path, path: Path) -> Path:
    """Join what the model holds with the same in the path. Lists made since then are dropped."""
    variables = {n: joiner.join(v, path.variables[n]) for n, v in sorted(model.variables.items())}
    heap = {key: joiner.join(value, path.heap[key]) for key, value in model.heap.items()}
    return model._replace(variables=variables, heap=heap)


def _widened(code: Code, model: Path, again: Path) -> tuple[Path, bool]:
    """The model with a slot for each number that a pass changes, and whether any is new."""
    new = []

    def slot_for(old: Value, value: Value) -> Value:
        if value is NOTHING:
            return old
        kinds = [kind_of(value)]
        if old is not NOTHING:
            kinds.append(old.kind if isinstance(old, Slot) else kind_of(old))
        kind = max(kinds, key=KINDS.index)
        if not (isinstance(old, Slot) and old.kind is kind):
            new.append(kind)
        return Slot(kind)

    joiner = Joiner(code, slot_for, model.heap, again.heap)
    return _walk(joiner, model, again), bool(new) or joiner.reshaped


def _with_address(code: Code, part: Value) -> Value:
    return Slot(part.kind, code.variable(part.kind)) if isinstance(part, Slot) else part


def _save(code: Code, slots: Path, path: Path) -> None:
    def save(slot: Value, value: Value) -> Value:
        if isinstance(slot, Slot):
            store(code, slot.kind, slot.address, False if value is NOTHING else value)
        return slot

    _walk(Joiner(code, save, slots.heap, path.heap), slots, path)


def _loaded(code: Code, slots: Path) -> Path:
    def read(part: Value) -> Value:
        return load(code, part.kind, part.address) if isinstance(part, Slot) else part

    return _mapped_path(slots, read)._replace(mask=read(slots.mask))


def _kept(code: Code, path: Path, before: Mark) -> Path:
    """Keep the values with which each lane leaves a loop, while the others go on."""

    def keep(part: Value) -> Value:
        if not isinstance(part, Lanes) or int(part.name[2:]) <= before.names:
            return part
        address = code.variable(part.kind)
        code.lines.insert(
            before.lines, f"store {VECTORS[part.kind]} zeroinitializer, ptr {address}"
        )
        store(code, part.kind, address, select(path.mask, part, load(code, part.kind, address)))
        return Slot(part.kind, address)

    return _mapped_path(path, keep)._replace(mask=keep(path.mask))
