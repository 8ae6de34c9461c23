import os
import subprocess
import sys

import pytest
import torch

from models.runtime import compiled, device, threads
from models.support.errors import PasserbyError


def test_pruning_the_cache_takes_only_old_compiled_models(tmp_path):
    def folder(name, *files, listed=False):
        (made := tmp_path / name).mkdir()
        for file in files:
            (made / file).write_text("content")
        if listed:
            (made / compiled.SIZES).write_bytes(compiled._sizes(made))
        return made

    ours = [folder(f"{number:016x}-2", "text.onnx", listed=True) for number in range(compiled.ALWAYS_KEPT + 2)]
    ours.append(folder(f"{0:016x}-2.passerby-abc.partial", "half"))
    others = [
        folder("pip", "wheel"),
        folder("download.partial", "half"),
        folder("copy of a model", "text.onnx", listed=True),
        folder(f"{'a' * 16}-1", "notes"),
        folder(f"{'b' * 16}-1", compiled.SIZES),
        folder(f"{'c' * 16}-1", "text.onnx", listed=True),
    ]
    (others[-1] / "notes").write_text("put here later")
    for age, path in enumerate(ours + others):
        os.utime(path, (1000 - age, 1000 - age))
    compiled._prune(tmp_path)
    assert set(tmp_path.iterdir()) == {*ours[: compiled.ALWAYS_KEPT], *others}


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, files, quota):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    monkeypatch.setattr(threads.psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "environ", {"RAYON_NUM_THREADS": "7"})
    threads.limit_threads()
    assert threads.cores() == (quota or 64)
    assert os.environ == {"RAYON_NUM_THREADS": "7"} | ({"OMP_NUM_THREADS": str(quota)} if quota else {})


def test_a_gpu_that_cannot_run_a_kernel_leaves_auto_on_the_cpu(monkeypatch, caplog):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAdvice follows.")

    monkeypatch.setattr(device.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert device.choose_device("auto") == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(PasserbyError, match=r"set to cuda:1.*on the device$"):
        device.choose_device("cuda:1")


def test_importing_the_runtime_leaves_the_environment_alone():
    script = "import os; before = dict(os.environ); import models.runtime.compiled; assert os.environ == before"
    subprocess.run([sys.executable, "-c", script], check=True, env={"PYTHONPATH": os.pathsep.join(sys.path)})
