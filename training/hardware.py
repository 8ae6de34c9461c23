"""Sets up the device that a run trains on."""

from datetime import timedelta

import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from models.runtime.device import choose_device
from models.runtime.memory import keep_freed_memory


def accelerator_for(device: str) -> Accelerator:
    """With bfloat16 where the hardware has it; emulated, it is slower than float32."""
    # Under torchrun, the other processes wait for as long as the first takes to cache features.
    device = choose_device(device)
    group = InitProcessGroupKwargs(backend="gloo" if device == "cpu" else "nccl", timeout=timedelta(days=1))
    patience = [group] if torch.distributed.is_torchelastic_launched() else []
    if device == "cpu":
        keep_freed_memory()
        return Accelerator(
            cpu=True,
            mixed_precision="bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "no",
            kwargs_handlers=patience,
        )
    torch.backends.cudnn.benchmark = True
    if ":" in device:
        torch.cuda.set_device(device)
    return Accelerator(
        mixed_precision="bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16",
        kwargs_handlers=patience,
    )


def rows_at_once(device: torch.device) -> int:
    """For passes that do not train: a CPU gains nothing from more, and a GPU idles with fewer."""
    return 16 if device.type == "cpu" else 512
