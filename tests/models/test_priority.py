import time
from concurrent.futures import ThreadPoolExecutor

from models.runtime import priority


def test_bulk_work_waits_for_a_search(monkeypatch):
    monkeypatch.setattr(priority, "_PATIENCE_SECONDS", 60)
    way = priority.RightOfWay()
    with ThreadPoolExecutor(1) as pool:
        with way.taken():
            waiting = pool.submit(way.give)
            time.sleep(0.05)
            assert not waiting.done()
        waiting.result(10)


def test_constant_searching_does_not_stop_bulk_work():
    way, started = priority.RightOfWay(), time.monotonic()
    with way.taken():
        way.give()
    assert time.monotonic() - started < 5
