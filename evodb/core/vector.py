"""The encoding for a task that takes the parameter vector itself, and no network."""

from msgspec import Struct

from evodb.core.arrays import Ints
from evodb.core.genomes import Genomes
from evodb.core.networks import Vectors
from evodb.core.plain import make_fields_plain


class Vector(Struct, frozen=True, kw_only=True, tag="vector", tag_field="kind"):
    """The members' weights, end to end, are the task's parameters. A search begins at `start`."""

    start: tuple[float, ...]

    def __post_init__(self) -> None:
        make_fields_plain(self)

    @property
    def size(self) -> int:
        """How many parameters there are."""
        return len(self.start)

    def express(self, genomes: Genomes, teams: Ints) -> Vectors:
        """One vector for each row of `teams`, which is (teams, size) of positions in `genomes`."""
        values = genomes[teams.ravel()].matrix().reshape(len(teams), -1)
        if values.shape[1] != self.size:
            raise ValueError(f"expected {self.size} parameters a vector, got {values.shape[1]}")
        return Vectors(values)
