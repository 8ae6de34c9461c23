import os
from pathlib import Path

from PIL import Image

from benchmarks.street import film
from index.ingest.folders import walk


def test_every_file_is_accounted_for(tmp_path, monkeypatch):
    still, other = Image.new("RGB", (400, 300), "red"), Image.new("RGB", (400, 300), "blue")
    for name in ("#recycle/a.jpg", "$RECYCLE.BIN/S-1/b.jpg", "@__thumb/c.jpg", "locked/d.jpg", "z/kept.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        still.save(tmp_path / name)
    still.save(tmp_path / "picture.mp4", "PNG")
    still.save(tmp_path / "still.gif")
    still.save(tmp_path / "moving.gif", save_all=True, append_images=[other])
    film(tmp_path / "a.ts", [], 1, (64, 64)).rename(tmp_path / "video.jpg")
    for name in ("broken.mp4", "code.ts", ".hidden.jpg"):
        (tmp_path / name).write_text("let text = 1;")
    (tmp_path / "z" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    # Permissions do not stop root, so the refusal is made here.
    listing = Path.iterdir

    def refusing(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    entries = {entry.name: entry for entry in walk([tmp_path])}
    assert {name: entry.kind for name, entry in entries.items() if entry.kind} == {
        **dict.fromkeys(("picture.mp4", "still.gif", "z/kept.jpg"), "picture"),
        **dict.fromkeys(("moving.gif", "video.jpg", "broken.mp4"), "video"),
    }
    passed_over = {"#recycle", "$RECYCLE.BIN", "@__thumb", ".hidden.jpg", "code.ts", "pipe.jpg", "z/loop/", "locked/"}
    assert {name for name, entry in entries.items() if entry.reason} == passed_over
    assert "Permission denied" in entries["locked/"].reason
