"""One binding's part in an admission call."""

from time import monotonic
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import Span

from .. import spans
from ..handlers.request import Mutation, Request
from ..handlers.scope import Scope
from ..handlers.verdict import Finding, Verdict
from ..objects.document import Document, Loan
from ..objects.encoding import encode
from ..objects.json import diff, dump
from ..v1 import evaluator_pb2 as pb
from .call import Call
from .failures import Failed, wire_text

if TYPE_CHECKING:
    from .admission import Admission
    from .runtime import Bound

VERDICTS = {
    "allow": "allowed",
    "deny": "denied",
    "patch": "patched",
    "skip": "skipped",
    "failure": "failed",
}
# Shared, so it is never changed.
ALLOWED = pb.Outcome(allow=pb.Allow())

Answer = tuple[pb.Outcome, Document | None]
"""With the object, if it has changed."""


class Step(Call[Answer]):
    """`begin` and `end` surround the call, on whichever thread sees to it."""

    outcome: pb.Outcome

    def __init__(self, admission: "Admission", bound: "Bound") -> None:
        self._admission, self._bound, self.callback = admission, bound, bound.callback
        self.deadline, self.is_last = admission.deadline, False
        self.span: Span | None = None
        self._loan: Loan | None = None

    def begin(self) -> None:
        admission, bound = self._admission, self._bound
        self.variables, self.span = admission.parent.start(admission.phase, bound.id)
        self._scope = Scope(bound.surroundings, self.variables, self.deadline, admission.status)

    def end(self, answer: Answer | Failed) -> None:
        admission, loan, self._loan = self._admission, self._loan, None
        if isinstance(answer, Failed):
            outcome = failed(answer)
        else:
            outcome, changed = answer
            if changed is not None:
                admission.object = changed
            elif loan and not self.is_last:
                admission.object.take_back(loan)
        if self._scope.stale_reads or admission.warnings:
            stale = [*admission.warnings, *self._scope.stale_reads.values()]
            outcome, own = pb.Outcome(warnings=stale), outcome
            outcome.MergeFrom(own)
        self.outcome = outcome
        if self.span is not None:
            self.end_span(finding("", outcome).verdict)
        if self.is_last:
            admission.free_object()

    def end_span(self, verdict: str) -> None:
        span, self.span = self.span, None
        if span is not None:
            spans.end(span, verdict)


class Validation(Step):
    def prepare(self) -> tuple[Any, ...]:
        model, subject = self._bound.model, self._admission.subject
        read = self._borrow if model is dict else _given(subject.object.copy_as(model, False))
        return (Request(self._scope, model, subject, read, "validate"),)

    def _borrow(self) -> Any:
        loan = self._admission.subject.object.lend(not self.is_last)
        # In this order, so that the copy is never seen without the borrower's reference.
        borrowed, self._loan = loan[0][0], loan
        return borrowed

    def finish(self, request: Request[Any], verdict: object) -> Answer:
        if not isinstance(verdict, Verdict):
            raise Failed(f"it returned {type(verdict).__name__}; return approve() or deny(...)")
        if verdict.allowed and not verdict.warnings:
            return ALLOWED, None
        warnings = map(wire_text, verdict.warnings)
        if verdict.allowed:
            return pb.Outcome(allow=pb.Allow(), warnings=warnings), None
        denial = pb.Deny(messages=[wire_text(verdict.message)], code=verdict.code)
        grounds = pb.GROUNDS_OBJECT if request._has_read_only_object else pb.GROUNDS_REQUEST
        return pb.Outcome(deny=denial, warnings=warnings, grounds=grounds), None


class Change(Step):
    def begin(self) -> None:
        if not self.is_last:
            # A quarter of the time is kept for those that follow, so one that hangs fails alone.
            self.deadline -= (self.deadline - monotonic()) / 4
        super().begin()

    def prepare(self) -> tuple[Any, ...]:
        model, received = self._bound.model, self._admission.object
        self._before = received.value
        read = _given(received.copy_as(model))
        return (Mutation(self._scope, model, self._admission.subject, read),)

    def finish(self, mutation: Mutation[Any], result: object) -> Answer:
        if result is not None:
            advice = "a mutation changes `request.object` in place, and returns None"
            raise Failed(f"it returned {type(result).__name__}; {advice}")
        before, self._before = self._before, None
        changed, warnings = encode(mutation.object, raw=before), map(wire_text, mutation.warnings)
        if not isinstance(changed, dict):
            raise Failed(f"it made `request.object` a {type(changed).__name__}, which is no object")
        if not (operations := list(diff(before, changed))):
            return pb.Outcome(allow=pb.Allow(), warnings=warnings), None
        patch = pb.Patch(json_patch=dump(operations))
        return pb.Outcome(patch=patch, warnings=warnings), Document(value=changed)


def finding(id: str, outcome: pb.Outcome) -> Finding:
    message = "; ".join(outcome.deny.messages) or outcome.failure.cause or None
    return Finding(id, VERDICTS[outcome.WhichOneof("verdict") or "failure"], message)


def failed(cause: object) -> pb.Outcome:
    return pb.Outcome(failure=pb.Failure(cause=str(cause)))


def _given(value: Any) -> Any:
    return lambda: value
