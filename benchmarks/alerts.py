"""How long a watch's hit takes to show on an open page: python -m benchmarks.alerts [--model FOLDER]"""

import argparse
import random
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.browser import browser_page
from benchmarks.harness import KEY, Site
from training.drawn.dataset import draw_dataset

HITS = 15
# The page asks every two seconds. A random wait of up to that long keeps the uploads out of step with it.
POLL_SECONDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="person")
    model, rng, delays = parser.parse_args().model, random.Random(0), []
    with TemporaryDirectory() as folder, Site(Path(folder), model=model) as site, browser_page() as page:
        draw_dataset(drawn := Path(folder, "drawn"), HITS, 1)
        site.http.post("/watches", json={"description": "a man", "reason": "timing", "min_match": 0}).raise_for_status()
        with page.expect_response("**/hits?after=*"):
            page.goto(f"{site.url}/#key={KEY}")
        for number, picture in enumerate(sorted(drawn.glob("*.jpg"))):
            time.sleep(rng.uniform(0, POLL_SECONDS))
            sent = time.perf_counter()
            site.upload([picture], camera=f"camera {number:02}")
            page.get_by_label("Hits of watches").get_by_text(f"camera {number:02}").wait_for()
            delays.append(time.perf_counter() - sent)
    median = statistics.median(delays)
    print(
        f"From sending a picture to its alert, over {len(delays)} hits: median {median:.1f} s, most {max(delays):.1f} s"
    )


if __name__ == "__main__":
    main()
