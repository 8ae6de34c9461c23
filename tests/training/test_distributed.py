import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks.harness import Site, free_port
from models.folder import ModelFolder
from tests import tiny

pytestmark = pytest.mark.slow


def test_two_processes_have_the_gradients_of_one(tmp_path, bases, strangers):
    # Dropout is drawn apart in each process. The odd batch size makes their shares unequal.
    changes = {"epochs": 2, "warm_start.epochs": 0, "network.dropout": 0, "network.token_dropout": 0, "batch_size": 27}
    options = tiny.as_options(tiny.person(bases) | changes | {"losses.cmpc.weight": 1, "optimiser.clip": 1e9})
    two = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    for name, launcher in (("one", []), ("two", two)):
        script = [Path(__file__).with_name("first_step.py"), tmp_path / f"gradients-{name}"]
        train = ["train", "person", "--data", strangers, "--out", tmp_path / name, *options]
        environment = Site(tmp_path, device="cpu").environment | {"GLOO_SOCKET_IFNAME": "lo"}
        subprocess.run([sys.executable, *launcher, *script, *train], env=environment, check=True, timeout=400)
    alone, *together = (torch.load(tmp_path / f"gradients-{name}") for name in ("one", "two0", "two1"))
    assert sum(gradient.norm() > 1e-3 for gradient in alone) > 20
    for gradients in together:
        torch.testing.assert_close(gradients, alone, rtol=1e-3, atol=2e-5)
    assert ModelFolder.open(tmp_path / "two").config.validation and not (tmp_path / "two" / "unfinished").exists()
