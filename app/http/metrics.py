"""What `/metrics` reports."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from app.service import Service
from index.caller import Caller, Role
from index.door.cameras import CameraStatus

BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_CAMERA_GAUGES: tuple[tuple[str, str, Callable[[CameraStatus], float]], ...] = (
    ("live", "1 while a camera with a source is being read.", lambda camera: camera.state == "live"),
    ("behind_seconds", "How long its unread video has been waiting.", lambda camera: camera.behind_seconds or 0),
    ("disk_bytes", "What its items' files and vectors take.", lambda camera: camera.disk_bytes),
)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.registry = registry = CollectorRegistry()
        self._requests = Counter("passerby_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "passerby_request_seconds", "Time to answer.", ["route"], buckets=BUCKETS, registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._service.gallery.status()
        yield GaugeMetricFamily("passerby_pictures", "Pictures in the gallery.", status.items)
        model = GaugeMetricFamily("passerby_active_model", "The model that answers searches.", labels=["name"])
        model.add_metric([status.model], 1)
        yield model
        jobs = GaugeMetricFamily("passerby_jobs", "Jobs in each state.", labels=["state"])
        for state, count in self._service.gallery.jobs.counts():
            jobs.add_metric([state], count)
        yield jobs
        yield from self._cameras()

    def _cameras(self) -> Iterator[GaugeMetricFamily]:
        door, service = self._service.gallery.cameras, Caller("metrics", Role.admin)
        live = door.statuses(service, [camera for camera in door.all(service) if camera.url or camera.folder])
        for name, meaning, value in _CAMERA_GAUGES:
            gauge = GaugeMetricFamily(f"passerby_camera_{name}", meaning, labels=["camera"])
            for camera in live:
                gauge.add_metric([camera.name], value(camera))
            yield gauge
