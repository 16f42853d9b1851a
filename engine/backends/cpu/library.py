"""Compiles kernels, keeps them in the user's cache folder, and loads each when it is first needed."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from engine.backends import passes
from engine.backends.cpu.kernels import batches, dots, pooling, product, runner, sparse, sums  # noqa: F401
from engine.backends.cpu.kernels.code import KERNELS, Kernel
from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.kernels.maps import write_map
from engine.errors import UserError
from engine.files import write_bytes
from engine.ir import random
from engine.ir.formula import FORMULAS, Formula

Source = Kernel | Formula | str
_RUNNERS = {"lead": runner.write_lead, "follow": runner.write_follow}
_DIGEST_BYTES = 16


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_DIGEST_BYTES).digest()


@cache
def _recipe(source: Source) -> tuple[str, Callable[[Machine], str]]:
    """The name of a function and of its file, and what writes it. Formulas with the same steps share one."""
    if isinstance(source, str):
        return source, _RUNNERS[source]
    if isinstance(source, Kernel):
        return source.name, source.write
    name = "map_" + _digest(repr((len(source.parameters), source.steps, source.results)).encode()).hex()
    return name, partial(write_map, name=name, formula=source)


def compile_object(machine: Machine, text: str) -> bytes:
    target, module = _target(machine), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(target.target_data)
    module.verify()
    # The kernels are already vectorised and unrolled as they should be.
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(target, tuning)
    builder.getModulePassManager().run(module, builder)
    return target.emit_object(module)


def _target(machine: Machine) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(machine.triple).create_target_machine(
        machine.processor, machine.features, reloc="static" if machine.is_x86 else "default", jit=True
    )


class Library:
    """Works without its folder too, when that is read-only or full: it then compiles in each process."""

    def __init__(self, machine: Machine, root: Path) -> None:
        self.machine = machine
        sources = [
            *sorted(Path(runner.__file__).parent.glob("*.py")),
            *map(Path, (random.__file__, passes.__file__, __file__)),
        ]
        identity = b"".join(path.read_bytes() for path in sources) + repr((machine, llvmlite.__version__)).encode()
        self.folder = root / _digest(identity).hex()
        self._objects: dict[str, bytes] = {}
        self._addresses: dict[str, int] = {}
        self._lock = threading.Lock()

    def prepare(self, status: Callable[[str], None] | None = None) -> None:
        """Compile whatever is not in the cache, so that no edit of a graph has to."""
        sources: list[Source] = [*_RUNNERS, *KERNELS, *FORMULAS.values()]
        with self._lock:
            missing = [recipe for recipe in map(_recipe, sources) if not self._fetch(recipe[0])]
            if missing and status:
                status("Compiling for this processor, once…")
            for recipe in missing:
                self._provide(*recipe)

    def address(self, source: Source) -> int:
        name, write = _recipe(source)
        with self._lock:
            if name not in self._addresses:
                self._engine.add_object_file(llvm.ObjectFileRef.from_data(self._provide(name, write)))
                self._engine.finalize_object()
                self._addresses[name] = self._engine.get_function_address(name)
            return self._addresses[name]

    @cached_property
    def _engine(self) -> llvm.ExecutionEngine:
        return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target(self.machine))

    def _fetch(self, name: str) -> bool:
        """A file starts with the digest of the rest, since damaged machine code must never be run."""
        if name not in self._objects:
            with suppress(OSError):
                stored = (self.folder / name).read_bytes()
                if stored[:_DIGEST_BYTES] == _digest(stored[_DIGEST_BYTES:]):
                    self._objects[name] = stored[_DIGEST_BYTES:]
        return name in self._objects

    def _provide(self, name: str, write: Callable[[Machine], str]) -> bytes:
        if not self._fetch(name):
            compiled = self._objects[name] = compile_object(self.machine, write(self.machine))
            with suppress(OSError, UserError):
                self.folder.mkdir(parents=True, exist_ok=True)
                write_bytes(self.folder / name, _digest(compiled) + compiled)
        return self._objects[name]


@cache
def library_for(machine: Machine) -> Library:
    return Library(machine, platformdirs.user_cache_path("gradwire", appauthor=False) / "kernels")
