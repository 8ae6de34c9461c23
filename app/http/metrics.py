"""What `/metrics` reports."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from app.service import Service

BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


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
