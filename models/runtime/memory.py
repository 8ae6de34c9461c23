"""Tells glibc's allocator what to do with freed memory. Other allocators are left to themselves."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Each large tensor would go back to the system, and every training step would pay to map its pages again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def release_freed_memory() -> None:
    """Loading a model or an index frees hundreds of megabytes in pieces, which would stay resident."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
