"""Whole jobs, as users run them. docs/performance.md says what each does.

Each `with_*` module has `ways(job, operands, threads)`, which yields that peer's ways of doing the job. What it does
before it yields is outside the timing, and may only bring the operands into the peer's own matrix type.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

CG_STEPS = 50
SWEEPS = 10
REBUILDS = 5
PAGERANK_STEPS = 30
DAMPING = 0.85
NEIGHBOURS = 10
TOTAL_COUNT = 10_000.0

Operands = dict[str, Any]


@dataclass(frozen=True)
class Way:
    """Only `run` is timed. `read` turns what it gave into the job's answers: arrays or sparse matrices."""

    name: str
    run: Callable[[], Any]
    read: Callable[[Any], list[Any]] = lambda answer: [answer]


@dataclass(frozen=True)
class Job:
    inputs: tuple[str, ...]
    tolerance: float = 1e-9


JOBS = {
    "cg": Job(("grid3", "grid2"), 1e-7),
    "smooth": Job(("grid3", "grid2")),
    "galerkin": Job(("grid3", "grid2")),
    "pagerank": Job(("links",)),
    "bfs": Job(("friends", "grid2")),
    "triangles": Job(("friends", "enron")),
    "chain": Job(("links",)),
    "attention": Job(("links",), 1e-3),
    "cells": Job(("counts",)),
    "neighbours": Job(("documents",)),
}
