"""SciPy's side of the exchange: `peer.py save|check FOLDER`. Each case is a folder with one source."""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c8", "c16"]
HAS_COO_OF_ANY_RANK = np.lib.NumpyVersion(scipy.__version__) >= "1.17.0"
LOADERS: dict[str, Callable[[Path], Any]] = {
    ".mtx": scipy.io.mmread,
    ".gz": scipy.io.mmread,
    ".rua": scipy.io.hb_read,
    ".npz": scipy.sparse.load_npz,
    ".npy": np.load,
}


def sample(dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """Half zeros, and otherwise values that use every bit of the type."""
    random, kind = np.random.default_rng(1), np.dtype(dtype).kind
    if kind in "iu":
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, np.dtype(dtype).newbyteorder("="))
    else:
        values = random.normal(size=shape) + (1j * random.normal(size=shape) if kind == "c" else 0)
    return (values * (random.random(shape) < 0.5)).astype(dtype)


def save(folder: Path) -> None:
    def source(case: str, extension: str) -> Path:
        (folder / case).mkdir()
        return folder / case / f"source.{extension}"

    for dtype, layout in itertools.product(DTYPES, ["csr", "csc", "coo", "bsr", "dia"]):
        dense = sample(dtype, (6, 12))
        blocks = scipy.sparse.bsr_array(dense, blocksize=(2, 3))
        matrix = blocks if layout == "bsr" else scipy.sparse.coo_matrix(dense).asformat(layout)
        scipy.sparse.save_npz(source(f"{dense.dtype} {layout}", "npz"), matrix, compressed=layout != "csc")
    for name, shape, layout in [("vector", (9,), "coo"), ("vector", (9,), "csr"), ("cube", (2, 3, 4), "coo")]:
        if layout == "coo" and not HAS_COO_OF_ANY_RANK:
            continue
        tensor = scipy.sparse.coo_array(sample("f8", shape)).asformat(layout)
        scipy.sparse.save_npz(source(f"{name} {layout}", "npz"), tensor)
    for (number, dtype), order in itertools.product(enumerate([*DTYPES, "f2", ">i4", ">c8"]), "CF"):
        dense = np.asarray(sample(dtype, (3, 4)), order=order)
        np.save(source(f"{dense.dtype.name} {order} {number}", "npy"), dense)
    scipy.io.hb_write(source("float64 boeing", "rua"), scipy.sparse.csc_array(sample("f8", (6, 12))))
    square = sample("c16", (6, 6))
    symmetries = {
        "general": square,
        "symmetric": square + square.T,
        "skew-symmetric": square.real - square.real.T,
        "hermitian": square + square.conj().T,
    }
    for (symmetry, dense), wrap in itertools.product(symmetries.items(), [np.asarray, scipy.sparse.coo_array]):
        scipy.io.mmwrite(source(f"{dense.dtype} {symmetry} {wrap.__name__}", "mtx"), wrap(dense), symmetry=symmetry)


def as_dense(loaded: Any) -> np.ndarray:
    return loaded.toarray() if scipy.sparse.issparse(loaded) else loaded


def check(folder: Path) -> None:
    for source in folder.glob("*/source.*"):
        expected = as_dense(LOADERS[source.suffix](source))
        copies = set(source.parent.iterdir()) - {source}
        assert copies, source
        for copy in copies:
            found = LOADERS[copy.suffix](copy)
            assert copy.suffix != ".npz" or found.format == copy.stem, copy
            # Text has no width, and holds the fewest digits that give the value at its own.
            is_text = copy.suffix in (".mtx", ".gz")
            assert is_text or found.dtype.name == expected.dtype.name or expected.dtype == np.float16, copy
            assert np.array_equal(as_dense(found).astype(expected.dtype), expected), copy


{"save": save, "check": check}[sys.argv[1]](Path(sys.argv[2]))
