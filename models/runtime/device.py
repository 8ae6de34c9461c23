"""Chooses between the CPU and a GPU."""

import logging
import shutil

from models.support.errors import PasserbyError

log = logging.getLogger(__name__)


def choose_device(device: str) -> str:
    """Turn "auto" into "cuda" or "cpu", and refuse a named GPU that is not there or that torch cannot run on."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    gpu = "cuda" if device == "auto" else device
    if not (fault := _fault_of(gpu)):
        return gpu
    if device != "auto":
        raise PasserbyError(f"The device is set to {device}, but {fault}")
    log.warning("Running on the CPU, since %s", fault)
    return "cpu"


def _fault_of(gpu: str) -> str | None:
    import torch

    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU."
    try:
        # A GPU that is too old for this build of torch counts as available, and fails at its first kernel.
        torch.ones(1, device=gpu).add(1).item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot run on the GPU: {str(error).strip().splitlines()[0]}"
    return None
