"""From the text of an LLVM module to machine code in this process.

The cache's key is the text itself, which holds every helper and constant. So no edit can be missed.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba import config
from numba.core.codegen import get_host_cpu_features

_MOST_FILES = 200
_CHECKSUM_BYTES = 32


class Machine:
    """A module's machine code. It lasts for as long as this object does."""

    def __init__(self, compiled: bytes) -> None:
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(compiled))
        self._engine.finalize_object()

    def address(self, function: str) -> int:
        """Where the function of this name starts."""
        return int(self._engine.get_function_address(function))


@lru_cache(maxsize=64)
def machine_for(text: str, folder: str | None) -> Machine:
    """The module's code for this CPU, cached in `folder` if there is one. Hold numba's lock."""
    key = hashlib.sha256(f"{_cpu()} {binding.llvm_version_info} {text}".encode()).hexdigest()
    path = Path(folder, f"lanes-{key[:32]}.bin") if folder else None
    compiled = _read(path) if path else None
    if compiled is None:
        compiled = _compiled(text)
        if path:
            _write(path, compiled)
    return Machine(compiled)


@cache
def _cpu() -> tuple[str, str]:
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return config.CPU_NAME or binding.get_host_cpu_name(), features


def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = _cpu()
    target = binding.Target.from_triple(binding.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"  # as numba has it
    return target.create_target_machine(name, features, reloc=relocation, jit=True)


def _compiled(text: str) -> bytes:
    target, module = _target(), binding.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    builder = binding.create_pass_builder(target, binding.create_pipeline_tuning_options(1))
    builder.getModulePassManager().run(module, builder)
    return bytes(target.emit_object(module))


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        data = path.read_bytes()
        checksum, compiled = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if hashlib.sha256(compiled).digest() == checksum:
            return compiled
    return None


def _write(path: Path, compiled: bytes) -> None:
    """Each edit and each setting makes a new file, so the oldest are dropped."""
    with suppress(OSError):
        handle, temporary = tempfile.mkstemp(prefix="lanes-", dir=path.parent)
        with os.fdopen(handle, "wb") as file:
            file.write(hashlib.sha256(compiled).digest() + compiled)
        Path(temporary).replace(path)
        files = sorted(path.parent.glob("lanes-*"), key=lambda each: each.stat().st_mtime)
        for old in files[:-_MOST_FILES]:
            old.unlink()
