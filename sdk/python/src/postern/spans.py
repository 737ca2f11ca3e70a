"""Spans under a W3C trace context. Without an exporter, the context is still handed on."""

import contextvars
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_W3C = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("postern")


class Parent:
    """The span that a call's headers name."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self.variables = contextvars.copy_context()
        """Those in which it is the current span. Code runs in a copy of them."""
        if headers:
            self.variables.run(context.attach, _W3C.extract(headers))
        self._records = type(trace.get_tracer_provider()) is not trace.ProxyTracerProvider

    def start(self, action: str, id: str) -> tuple[contextvars.Context, trace.Span | None]:
        """A binding's span, if any is recorded, and the variables for its callback."""
        variables = self.variables.copy()
        return variables, variables.run(_enter, action, id) if self._records else None


def _enter(action: str, id: str) -> trace.Span:
    attributes = {"postern.binding": id}
    started = _tracer.start_span(
        f"{action} {id}", kind=trace.SpanKind.SERVER, attributes=attributes
    )
    if started.get_span_context().is_valid:
        context.attach(trace.set_span_in_context(started))
    return started


def end(binding: trace.Span, verdict: str) -> None:
    binding.set_attribute("postern.verdict", verdict)
    if verdict == "failed":
        fail(binding, "the binding failed")
    binding.end()


@contextmanager
def client_span(
    name: str, parent: Mapping[str, str], attributes: Mapping[str, str]
) -> Iterator[trace.Span]:
    token = context.attach(_W3C.extract(parent))
    try:
        started = _tracer.start_span(name, kind=trace.SpanKind.CLIENT, attributes=attributes)
        current = started if started.get_span_context().is_valid else trace.get_current_span()
        # An error's text may quote the object, so none is recorded.
        with trace.use_span(current, True, record_exception=False, set_status_on_exception=False):
            yield current
    finally:
        context.detach(token)


def fail(failed: trace.Span, description: str) -> None:
    failed.set_status(trace.StatusCode.ERROR, description)


def headers() -> dict[str, str]:
    """Those that name the current span."""
    found: dict[str, str] = {}
    _W3C.inject(found)
    return found
