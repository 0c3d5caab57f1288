"""Builds one of this repository's timers as a user's crate: with Cargo's release profile, and no `RUSTFLAGS`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from storage import CACHE, HERE

ROOT = HERE.parents[1]
HEAPS = {
    "warm": {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)},
    "fresh": {"MALLOC_MMAP_THRESHOLD_": str(1 << 17), "MALLOC_TRIM_THRESHOLD_": str(1 << 17)},
}
MANIFEST = """
[package]
name = "timer"
edition = "2024"

[[bin]]
name = "timer"
path = "{main}"

[dependencies]
sparse-runtime = {{ path = {runtime}, features = {features} }}

[workspace]
"""


def build(main: str, llvm: bool = False) -> Path:
    """`main` is a path in `benches`."""
    crate = CACHE / "timer"
    for source in (ROOT / "benches").rglob("*.rs"):
        copy = crate / source.relative_to(ROOT / "benches")
        copy.parent.mkdir(parents=True, exist_ok=True)
        text = source.read_text()
        copy.write_text(text.replace("#[sparse_kernel]", "#[sparse_kernel(llvm)]") if llvm else text)
    shutil.copyfile(ROOT / "Cargo.lock", crate / "Cargo.lock")
    runtime = json.dumps(str(ROOT / "sparse-runtime"), ensure_ascii=False)
    (crate / "Cargo.toml").write_text(MANIFEST.format(main=main, runtime=runtime, features=["llvm"] * llvm))
    command = ["cargo", "build", "--quiet", "--release", "--target-dir", "target"]
    if subprocess.run(command, cwd=crate, env=os.environ | {"RUSTFLAGS": ""}, check=False).returncode != 0:
        sys.exit(f"{main} does not build")
    return crate / "target" / "release" / "timer"


def run(program: Path, arguments: list[str], threads: int, heap: str = "warm") -> bytes:
    """Gives what it prints."""
    environment = os.environ | HEAPS[heap] | {"RAYON_NUM_THREADS": str(threads)}
    return subprocess.run([program, *arguments], env=environment, stdout=subprocess.PIPE, check=True).stdout
