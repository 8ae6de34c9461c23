"""Tells glibc's allocator what to do with freed memory. Other allocators are left to themselves."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Keep freed tensors' memory for reuse. Otherwise every training step pays to map its pages again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def release_freed_memory() -> None:
    """Return freed memory to the system. Loading a model or an index leaves hundreds of megabytes of it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
