"""Times each row beside its peer, prints a table and writes out/bench.json. Arguments choose the rows.

A row is a module in rows/ whose `measure()` returns our seconds and the peer's, or None for no peer.
"""

import importlib
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESULTS = HERE.parents[1] / "out" / "bench.json"
sys.path.insert(0, str(HERE.parent))


def measure(name):
    ours, peer = importlib.import_module(f"rows.{name}").measure()
    return {"name": name, "ours_s": ours, "peer_s": peer, "ratio": peer and peer / ours}


def main():
    known = sorted(path.stem for path in (HERE / "rows").glob("[!_]*.py"))
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"There is no row {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    results = []
    RESULTS.parent.mkdir(exist_ok=True)
    print(f"{'row':16}{'ours, s':>10}{'peer, s':>10}{'ratio':>8}")
    for name in names:
        # A process each, so that no row inherits another's threads, caches or memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            row = process.submit(measure, name).result()
        against = f"{row['peer_s']:10.4g}{row['ratio']:7.2f}x" if row["peer_s"] else ""
        print(f"{name:16}{row['ours_s']:10.4g}{against}", flush=True)
        results.append(row)
        RESULTS.write_text(json.dumps(results, indent=2), encoding="utf-8")


if __name__ == "__main__":
    main()
