"""Times cuSPARSE, through CuPy, on the matrices that the benchmark `gpu` has saved, by the same method."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cupy
import scipy.sparse
from cupyx import cusparse
from cupyx.scipy.sparse import csr_matrix

WIDTH = 32
BATCH = 10


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    best = float("inf")
    while time.perf_counter() - start < 1:
        before = time.perf_counter()
        for _ in range(BATCH):
            work()
        cupy.cuda.Device().synchronize()
        best = min(best, (time.perf_counter() - before) / BATCH)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that was given to --save")
    folder = parser.parse_args().folder
    print("| workload | input | ms |\n| --- | --- | ---: |")
    for name in ("uniform", "powerlaw"):
        a, b = (csr_matrix(scipy.sparse.load_npz(folder / f"{name}_{side}.npz")) for side in "ab")
        x = cupy.ones(a.shape[1], dtype=cupy.float32)
        # CuPy's `spmm` takes a dense operand only by columns.
        v = cupy.ones((a.shape[1], WIDTH), dtype=cupy.float32, order="F")
        workloads = {
            "add": partial(cusparse.csrgeam2, a, b),
            "spmv": partial(cusparse.spmv, a, x),
            "spmm": partial(cusparse.spmm, a, v),
        }
        for workload, work in workloads.items():
            # The first call loads the library.
            work()
            print(f"| {workload} | {name} | {seconds(work) * 1e3:.3f} |")


if __name__ == "__main__":
    main()
