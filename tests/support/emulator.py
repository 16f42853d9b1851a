"""Compiles CUDA source as C++, so that the GPU's own kernels can be tested where there is no GPU."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HEADER = Path(__file__).with_suffix(".h").read_text()
FOLDER = Path(__file__).parents[2] / ".pytest_cache" / "emulated"
FLAGS = ("-std=c++17", "-O0", "-w", "-fno-gnu-unique", "-fno-exceptions", "-shared", "-fPIC", "-pipe")
_waiting, _ready = set(), {}


def _library(code, *flags):
    path = FOLDER / f"{hashlib.sha256(code.encode()).hexdigest()[:32]}.so"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        handle, made = tempfile.mkstemp(dir=FOLDER)
        os.close(handle)
        command = ["g++", *FLAGS, *flags, "-x", "c++", "-", "-o", made]
        finished = subprocess.run(command, input=code, capture_output=True, text=True, check=False)
        assert not finished.returncode, finished.stderr[:3000]
        Path(made).replace(path)
    return ctypes.CDLL(path, ctypes.RTLD_GLOBAL if flags else ctypes.RTLD_LOCAL)


@cache
def _runtime():
    return _library(f"#define RUNTIME\n{HEADER}", "-O1")


def expect(source):
    if source not in _ready:
        _waiting.add(source)


def _compile_waiting():
    """All in one file, with their headers once, since starting the compiler is most of its time."""
    _runtime()
    for real in ("float", "double"):
        sources = sorted(source for source in _waiting if source.startswith(f"typedef {real} "))
        headers, kernels = "", []
        for number, source in enumerate(sources):
            start = re.search(r'^(INLINE void formula_|extern "C")', source, re.MULTILINE).start()
            headers = max(headers, source[:start], key=len)
            types = [part.rsplit(" ", 1)[0] for part in re.search(r" run\((.*)\)", source)[1].split(", ")]
            arguments = ", ".join(f"({kind})(long)a[{place}]" for place, kind in enumerate(types))
            barriers = int("team_sum<" in source[start:] or "product<" in source[start:])
            kernels.append(
                f"namespace k{number} {{ {source[start:].replace('extern ' + chr(34) + 'C' + chr(34), 'static')} }}\n"
                f'extern "C" void start{number}(int blocks, int threads, void** given) {{'
                f" launch([](void** a) {{ k{number}::run({arguments}); }}, blocks, threads, given, {barriers}); }}"
            )
        if sources:
            library = _library("\n".join([HEADER, headers, *kernels]))
            _ready.update({source: library[f"start{number}"] for number, source in enumerate(sources)})
    _waiting.clear()


def launch(source, blocks, threads, words):
    if source not in _ready:
        _compile_waiting()
    arguments = np.array(words, np.int64)
    _ready[source](blocks, threads, ctypes.c_void_p(arguments.ctypes.data))
