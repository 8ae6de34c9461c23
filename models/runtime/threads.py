"""How many threads are worth starting. Libraries count the host's cores, even in a container that may use few."""

import math
import os
import sys
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
# The files that hold a quota and then its period, in versions 2 and 1 of Linux's control groups.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
# OpenMP's is read by torch, FAISS and BLAS, and Rayon's by the tokenizer.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS")


def cores() -> int:
    """The physical cores that this process may keep busy."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(psutil.cpu_count(logical=False) or allowed, allowed, cpu_quota() or allowed)


def cpu_quota() -> int | None:
    """The container's limit in cores, rounded up, if it has one."""
    for names in _QUOTA_FILES:
        if (CGROUP / names[0]).is_file():
            quota, period = " ".join((CGROUP / name).read_text() for name in names).split()
            return None if quota in ("max", "-1") else math.ceil(int(quota) / int(period))
    return None


def limit_threads() -> None:
    """Hold the libraries, and child processes, to the quota. They read these variables when they are imported."""
    if cpu_quota():
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, str(cores()))
