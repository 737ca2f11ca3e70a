"""Spans under a W3C trace context. Without an exporter, the context is still handed on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_W3C = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("postern")


@contextmanager
def under(parent: Mapping[str, str]) -> Iterator[None]:
    """Makes the span that the headers name the current one."""
    token = context.attach(_W3C.extract(parent))
    try:
        yield
    finally:
        context.detach(token)


@contextmanager
def span(
    name: str, kind: trace.SpanKind, parent: Mapping[str, str], attributes: Mapping[str, str]
) -> Iterator[trace.Span]:
    with under(parent):
        started = _tracer.start_span(name, kind=kind, attributes=attributes)
        current = started if started.get_span_context().is_valid else trace.get_current_span()
        # An error's text may quote the object, so none is recorded.
        with trace.use_span(current, True, record_exception=False, set_status_on_exception=False):
            yield current


def fail(failed: trace.Span, description: str) -> None:
    failed.set_status(trace.StatusCode.ERROR, description)


def headers() -> dict[str, str]:
    """Those that name the current span."""
    found: dict[str, str] = {}
    _W3C.inject(found)
    return found
