import shutil
import signal
import subprocess
import sys

from benchmarks.harness import Site
from tests.helpers import eventually


def test_add_resumes_after_a_kill_beside_a_running_server(site, drawn):
    adding = site.spawn("add", drawn, "--camera", "gate")
    eventually(site.items)
    adding.send_signal(signal.SIGKILL)
    adding.wait()
    had = len(site.items())
    assert site.run("add", drawn, "--camera", "gate").stdout == f"{600 - had} added, {had} already there, 0 rejected.\n"
    assert len(site.search("a red coat", top_k=1000, cameras=["gate"])["results"]) == 600
    assert site.run("check").stdout == "No faults found.\n"


def test_a_registered_model_is_followed_and_survives_a_restart(site, stock, pictures, tmp_path):
    site.upload(pictures[:5])
    site.run("models", "add", shutil.copytree(stock, tmp_path / "mine"))
    shutil.rmtree(tmp_path / "mine")
    site.run("models", "activate", "mine")
    answer = site.search("a red coat")
    site.stop()
    assert site.start().search("a red coat")["results"] == answer["results"]
    assert answer["model"] == "mine" and ["mine", "yes"] in [
        x.split()[:2] for x in site.run("models").stdout.split("\n")
    ]


def test_backup_while_serving_and_restore(site, pictures, tmp_path):
    site.upload(pictures[:5])
    site.run("backup", tmp_path / "backup")
    elsewhere = Site(tmp_path / "elsewhere")
    assert elsewhere.run("restore", tmp_path / "backup").stdout == "5 pictures restored.\n"
    with elsewhere:
        assert elsewhere.search("a red coat")["results"] == site.search("a red coat")["results"]


def test_file_names_stay_text_in_a_terminal(site, pictures):
    site.upload(pictures[:1], camera="[bold]\x1b[2J")
    assert "[bold]\\x1b[2J" in site.run("search", "a red coat").stdout


def test_mistakes_get_one_line_and_no_traceback(tmp_path, trained, strangers):
    site = Site(tmp_path, model=trained)
    for arguments, cause in (
        (["check"], "no gallery"),
        (["add", "nowhere"], "nowhere is not a file"),
        (["search", "red", "-k", "0"], "top_k"),
        (["search", "red", "--since", "yesterday"], "ISO 8601"),
        (["train", "unknown", "--data", strangers, "--out", "x"], "dual-path"),
        (["train", "person", "--data", "nowhere", "--out", "x"], "does not exist"),
        (["evaluate", "--model", trained, "--data", strangers, "--split", "test"], "no captions"),
        (["restore", strangers], "not a finished backup"),
        (["models", "activate", "unknown"], "no model 'unknown'"),
    ):
        done = site.run(*arguments, check=False)
        assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1, done.stderr


def test_serving_imports_no_torch_and_help_nothing_heavy():
    for module, heavy in (("app.server", "torch"), ("app.cli", "numpy")):
        probe = f"import sys, {module}; sys.exit('{heavy}' in sys.modules)"
        assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
