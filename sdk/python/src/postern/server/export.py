"""Sends spans by OTLP, as the standard `OTEL_*` variables say."""

import importlib
import logging
import os
from collections.abc import Callable

from opentelemetry import trace

EXPORTERS = {"grpc": "grpc", "http/protobuf": "http"}

log = logging.getLogger("postern")


def start_export(service: str) -> Callable[[], object]:
    """Gives the function that sends what is left. A program's own tracer provider stays."""
    exporters = _variable("TRACES_EXPORTER").lower() or "otlp"
    protocol = _otlp("PROTOCOL").lower() or "http/protobuf"
    is_off = _variable("SDK_DISABLED").lower() == "true" or exporters == "none"
    is_unset = isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    try:
        if is_unset and _otlp("ENDPOINT") and not is_off:
            if "otlp" not in map(str.strip, exporters.split(",")):
                raise ValueError(f"OTEL_TRACES_EXPORTER is {exporters!r}; use otlp or none")
            if protocol not in EXPORTERS:
                raise ValueError(f"the OTLP protocol is {protocol!r}; use grpc or http/protobuf")
            return _install(service, EXPORTERS[protocol])
    except (ValueError, OSError) as error:
        log.warning("spans are not exported", extra={"error": str(error)})
    return lambda: None


def _install(service: str, transport: str) -> Callable[[], object]:
    # These take long to import, and most runs need none of them.
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    module = importlib.import_module(
        f"opentelemetry.exporter.otlp.proto.{transport}.trace_exporter"
    )
    resource = Resource.create({"service.name": service}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(module.OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider.shutdown


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip()


def _otlp(name: str) -> str:
    return _variable(f"EXPORTER_OTLP_TRACES_{name}") or _variable(f"EXPORTER_OTLP_{name}")
