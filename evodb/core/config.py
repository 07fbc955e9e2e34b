"""The complete description of a run, as its log records it."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from evodb.core.budget import Budget

Role: TypeAlias = Literal["algo", "task"]
ROLES: tuple[Role, ...] = ("task", "algo")


class CodeIdentity(Struct, frozen=True):
    """Which code a run's algorithm or task was. A hash that isn't known is empty.

    folder: where a user's module was found. Empty for installed code and for scripts.
    fingerprint: shared by the runs whose code behaves the same. Empty for the built-in code of
        format 0001, and for code that reproduces its runs.
    source: a hash of the source.
    behaviour: a hash of what the code did in the probe.
    alias: the fingerprint that this code gets in a new database, if it took another here.
    """

    folder: str
    fingerprint: str
    source: str = ""
    behaviour: str = ""
    alias: str = ""


class Config(Struct, frozen=True, kw_only=True):
    """Everything that decides a run's content, with every default filled in.

    `logs_restarts` is false in runs of format 0001. Their closes don't show a restart, and they go
    on in that way so that their digests hold. So is `logs_metrics` before format 0003, and such
    a run drops the metrics that its algorithm gives.
    """

    algo: str
    task: str
    seed: int
    budget: int
    keep_going: bool = False
    preset: str | None = None
    algo_settings: dict[str, Any] = {}
    task_settings: dict[str, Any] = {}
    algo_version: int = 1
    task_version: int = 1
    origins: dict[str, CodeIdentity] = {}  # by role
    logs_restarts: bool = False
    max_steps: int | None = None
    max_seconds: float | None = None
    logs_metrics: bool = False

    @property
    def limits(self) -> Budget:
        """`budget`, `max_steps` and `max_seconds` as one value."""
        return Budget.from_fields(self.budget, self.max_steps, self.max_seconds)

    @property
    def validates(self) -> bool:
        """Whether fresh episodes choose the champion. Any other run records no share."""
        return bool(self.task_settings.get("validation_share"))

    def name_of(self, role: Role) -> str:
        """The name of the algorithm or of the task."""
        return self.algo if role == "algo" else self.task

    def code(self, role: Role) -> CodeIdentity:
        """The identity of the algorithm's or the task's code. It is empty if none was recorded."""
        return self.origins.get(role) or CodeIdentity("", "")

    def tables(self) -> dict[str, dict[str, Any]]:
        """The settings under `algo` and `task`, and any fingerprints under `code`."""
        tables = {"algo": self.algo_settings, "task": self.task_settings}
        code = {role: each.fingerprint for role, each in self.origins.items() if each.fingerprint}
        return {**tables, "code": code} if code else tables
