import shutil
import signal
import subprocess
import sys

from benchmarks.harness import Site
from benchmarks.street import Walker, film
from tests.helpers import dressed_in, eventually


def test_add_resumes_after_a_kill_beside_a_running_server(site, drawn):
    adding = site.spawn("add", drawn, "--camera", "gate")
    eventually(lambda: site.http.get("/gallery/1").is_success)
    adding.send_signal(signal.SIGKILL)
    assert adding.wait() == -signal.SIGKILL
    had = len(before := site.items())
    assert 0 < had < 600
    summary = site.run("add", drawn, "--camera", "gate").stdout
    assert summary == f"{600 - had} added, {had} already there, 0 rejected.\n1 passed over.\n"
    assert site.items()[-had:] == before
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


def test_only_a_starting_server_follows_a_changed_model_setting(site, stock, pictures):
    site.upload(pictures[:2])
    site.settings["model"] = stock
    site.run("search", "a red coat")
    site.run("add", pictures[2])
    assert site.search("a red coat")["model"] == "trained"
    site.stop()
    assert site.start().search("a red coat")["model"] == "stock"


def test_a_recorders_folder_is_accounted_for_and_can_be_corrected(tmp_path, trained, pictures):
    for name in ("export/Gate", "export/yard/march"):
        (tmp_path / name).mkdir(parents=True)
    video = film(tmp_path / "export/Gate/ch02_20270301142000.mp4", [Walker(dressed_in("red"), 100, 120)], seconds=1)
    shutil.copy(video, tmp_path / "export/yard/march/2027-03-01_14-20-00.mp4")
    shutil.copy(pictures[0], tmp_path / "export/loose.jpg")
    (tmp_path / "export/notes.txt").write_text("notes")
    (tmp_path / "export/Gate/cut.mp4").write_bytes(b"cut short")
    with Site(tmp_path, model=trained, timezone="europe/berlin", worker="false") as site:
        assert "3 videos the same start" in site.run("add", "export", "--captured-at", "2027-03-01", check=False).stderr
        site.run("cameras", "set", "Yard", "--timezone", "Asia/Tokyo")
        done = site.run("add", "export", "--camera-from-folder")
        assert done.stdout == "3 added, 0 already there, 1 rejected.\n1 passed over.\n"
        assert "Passed over notes.txt" in done.stderr and "Rejected Gate/cut.mp4" in done.stderr
        places = [(None, None), ("Gate", "2027-03-01T13:20:00Z"), ("Yard", "2027-03-01T05:20:00Z")]
        assert [(item["camera"], item["captured_at"]) for item in reversed(site.items())] == places
        assert "rejected" in site.run("recordings", "--kind", "video").stdout
        corrected = site.run("correct", "--from-camera", "gate", "--camera", "roof", "--shift-seconds", "-60")
        assert corrected.stdout == "1 pictures corrected.\n"
        assert [item["id"] for item in site.items(cameras="roof", until="2027-03-01T14:19")] == [2]
        site.http.delete("/gallery/1")
        again = site.run("add", "export", "--camera-from-folder")
        assert again.stdout.startswith("0 added, 2 already there, 1 rejected.\n2 passed over.\n1 had been erased")
        assert site.run("add", "export/loose.jpg", "--include-erased").stdout.startswith("1 added")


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
        (["cameras", "set", "gate", "--timezone", "Mars/Olympus"], "IANA"),
        (["correct", "--camera", "gate"], "either a filter"),
        (["restore", strangers], "not a finished backup"),
        (["models", "activate", "unknown"], "no model 'unknown'"),
    ):
        done = site.run(*arguments, check=False)
        assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1, done.stderr


def test_serving_imports_no_torch_and_help_nothing_heavy():
    for module, heavy in (("app.server", "torch"), ("app.cli", "numpy")):
        probe = f"import sys, {module}; sys.exit('{heavy}' in sys.modules)"
        assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
