"""Give each reader damaged files, under a memory and time cap. Each must end in a result or a clear error.

Linux only. A case is decided by its file's name and its number, so `--first N --cases 1 NAME` repeats one.
"""

import argparse
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from dynavid_core.errors import DynaVidError

MORE_MEMORY_BYTES = 3 * 2**30
CPU_SECONDS = 10
ENDINGS = ("read", "refused")

Reader = Callable[[Path], Any]


def ending(path: Path, read: Reader) -> str:
    try:
        numbers = read(path)
    except DynaVidError as error:
        return "refused" if len(str(error)) < 1000 else f"a message of {len(str(error)):,} characters"
    except Exception as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "/lib/" not in frame.filename]
        return f"{type(error).__name__} in {Path(ours[-1].filename).name}:{ours[-1].lineno}: {error!s:.100}"
    return "read" if numbers is None or np.isfinite(numbers).all() else "a result that is not finite"


def run_capped(path: Path, read: Reader, intact: bytes, cases: range, report: Connection) -> None:
    from support.damage import damaged

    cap = psutil.Process().memory_info().vms + MORE_MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The decoders' libraries print their own complaints.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for case in cases:
        path.write_bytes(damaged(intact, random.Random(f"{path.name} {case}")))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        report.send(ending(path, read))


def endings(path: Path, read: Reader, cases: range) -> list[str]:
    """In a process of its own, which is replaced if a case kills it."""
    intact, found = path.read_bytes(), list[str]()
    while len(found) < len(cases):
        reports, report = multiprocessing.Pipe(duplex=False)
        arguments = (path, read, intact, cases[len(found) :], report)
        child = multiprocessing.get_context("fork").Process(target=run_capped, args=arguments)
        child.start()
        report.close()
        try:
            while True:
                found.append(reports.recv())
        except EOFError:
            child.join()
        if child.exitcode:
            too_slow = child.exitcode == -signal.SIGPROF
            found.append(f"over {CPU_SECONDS} s" if too_slow else f"a crash, with code {child.exitcode}")
    path.write_bytes(intact)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as scene.gltf; the default is every kind")
    parser.add_argument("--cases", type=int, default=500, help="for each kind of file")
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.specimens import specimens

    warnings.simplefilter("ignore")
    cases, totals = range(options.first, options.first + options.cases), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        readers = specimens(Path(folder))
        for path, read in readers.items():
            if options.names and path.name not in options.names:
                continue
            # This also compiles and imports what the reader needs, outside the caps.
            read(path)
            found = endings(path, read, cases)
            totals.update(end if end in ENDINGS else "faults" for end in found)
            totals["kinds"] += 1
            for fault in dict.fromkeys(end for end in found if end not in ENDINGS):
                print(f"{path.name} case {cases[found.index(fault)]}, {found.count(fault)} in all: {fault!a}")
    print(", ".join(f"{totals[name]} {name}" for name in ("kinds", *ENDINGS, "faults")))
    sys.exit(bool(totals["faults"] or not totals["kinds"]))


if __name__ == "__main__":
    main()
