from postern.v1 import description_pb2 as _description_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Grounds(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GROUNDS_UNSPECIFIED: _ClassVar[Grounds]
    GROUNDS_OBJECT: _ClassVar[Grounds]
    GROUNDS_REQUEST: _ClassVar[Grounds]
    GROUNDS_UNCHANGED: _ClassVar[Grounds]
GROUNDS_UNSPECIFIED: Grounds
GROUNDS_OBJECT: Grounds
GROUNDS_REQUEST: Grounds
GROUNDS_UNCHANGED: Grounds

class DescribeRequest(_message.Message):
    __slots__ = ("known_revision",)
    KNOWN_REVISION_FIELD_NUMBER: _ClassVar[int]
    known_revision: str
    def __init__(self, known_revision: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("revision", "capabilities", "exceptions", "settings", "reads", "uses_authorizer", "access", "admits_on_stream", "cancels_on_stream", "definitions", "field_manager", "strict")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    EXCEPTIONS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    READS_FIELD_NUMBER: _ClassVar[int]
    USES_AUTHORIZER_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    ADMITS_ON_STREAM_FIELD_NUMBER: _ClassVar[int]
    CANCELS_ON_STREAM_FIELD_NUMBER: _ClassVar[int]
    DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    FIELD_MANAGER_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    revision: str
    capabilities: _containers.RepeatedCompositeFieldContainer[_description_pb2.Capability]
    exceptions: _containers.RepeatedCompositeFieldContainer[_description_pb2.Exception]
    settings: _description_pb2.Settings
    reads: _containers.RepeatedCompositeFieldContainer[_description_pb2.ClusterKind]
    uses_authorizer: bool
    access: _containers.RepeatedCompositeFieldContainer[_description_pb2.AccessRule]
    admits_on_stream: bool
    cancels_on_stream: bool
    definitions: _containers.RepeatedScalarFieldContainer[bytes]
    field_manager: str
    strict: bool
    def __init__(self, revision: _Optional[str] = ..., capabilities: _Optional[_Iterable[_Union[_description_pb2.Capability, _Mapping]]] = ..., exceptions: _Optional[_Iterable[_Union[_description_pb2.Exception, _Mapping]]] = ..., settings: _Optional[_Union[_description_pb2.Settings, _Mapping]] = ..., reads: _Optional[_Iterable[_Union[_description_pb2.ClusterKind, _Mapping]]] = ..., uses_authorizer: _Optional[bool] = ..., access: _Optional[_Iterable[_Union[_description_pb2.AccessRule, _Mapping]]] = ..., admits_on_stream: _Optional[bool] = ..., cancels_on_stream: _Optional[bool] = ..., definitions: _Optional[_Iterable[bytes]] = ..., field_manager: _Optional[str] = ..., strict: _Optional[bool] = ...) -> None: ...

class MutateRequest(_message.Message):
    __slots__ = ("revision", "review", "bindings", "object")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    BINDINGS_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    revision: str
    review: bytes
    bindings: _containers.RepeatedCompositeFieldContainer[Selection]
    object: bytes
    def __init__(self, revision: _Optional[str] = ..., review: _Optional[bytes] = ..., bindings: _Optional[_Iterable[_Union[Selection, _Mapping]]] = ..., object: _Optional[bytes] = ...) -> None: ...

class MutateResponse(_message.Message):
    __slots__ = ("outcomes",)
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    def __init__(self, outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ...) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("revision", "review", "bindings")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    BINDINGS_FIELD_NUMBER: _ClassVar[int]
    revision: str
    review: bytes
    bindings: _containers.RepeatedCompositeFieldContainer[Selection]
    def __init__(self, revision: _Optional[str] = ..., review: _Optional[bytes] = ..., bindings: _Optional[_Iterable[_Union[Selection, _Mapping]]] = ...) -> None: ...

class ValidateResponse(_message.Message):
    __slots__ = ("outcomes",)
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    def __init__(self, outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ...) -> None: ...

class AdmitRequest(_message.Message):
    __slots__ = ("id", "timeout_millis", "traceparent", "tracestate", "mutate", "validate", "cancel")
    ID_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MILLIS_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    TRACESTATE_FIELD_NUMBER: _ClassVar[int]
    MUTATE_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    id: int
    timeout_millis: int
    traceparent: str
    tracestate: str
    mutate: MutateRequest
    validate: ValidateRequest
    cancel: bool
    def __init__(self, id: _Optional[int] = ..., timeout_millis: _Optional[int] = ..., traceparent: _Optional[str] = ..., tracestate: _Optional[str] = ..., mutate: _Optional[_Union[MutateRequest, _Mapping]] = ..., validate: _Optional[_Union[ValidateRequest, _Mapping]] = ..., cancel: _Optional[bool] = ...) -> None: ...

class AdmitResponse(_message.Message):
    __slots__ = ("id", "outcomes", "code", "message")
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    code: int
    message: str
    def __init__(self, id: _Optional[int] = ..., outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ..., code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class Selection(_message.Message):
    __slots__ = ("id", "exceptions", "reinvoked")
    ID_FIELD_NUMBER: _ClassVar[int]
    EXCEPTIONS_FIELD_NUMBER: _ClassVar[int]
    REINVOKED_FIELD_NUMBER: _ClassVar[int]
    id: str
    exceptions: _containers.RepeatedScalarFieldContainer[str]
    reinvoked: bool
    def __init__(self, id: _Optional[str] = ..., exceptions: _Optional[_Iterable[str]] = ..., reinvoked: _Optional[bool] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("allow", "deny", "patch", "skip", "exempt", "failure", "warnings", "audit_annotations", "grounds")
    class AuditAnnotationsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    DENY_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    EXEMPT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    AUDIT_ANNOTATIONS_FIELD_NUMBER: _ClassVar[int]
    GROUNDS_FIELD_NUMBER: _ClassVar[int]
    allow: Allow
    deny: Deny
    patch: Patch
    skip: Skip
    exempt: Exempt
    failure: Failure
    warnings: _containers.RepeatedScalarFieldContainer[str]
    audit_annotations: _containers.ScalarMap[str, str]
    grounds: Grounds
    def __init__(self, allow: _Optional[_Union[Allow, _Mapping]] = ..., deny: _Optional[_Union[Deny, _Mapping]] = ..., patch: _Optional[_Union[Patch, _Mapping]] = ..., skip: _Optional[_Union[Skip, _Mapping]] = ..., exempt: _Optional[_Union[Exempt, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., audit_annotations: _Optional[_Mapping[str, str]] = ..., grounds: _Optional[_Union[Grounds, str]] = ...) -> None: ...

class Allow(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Deny(_message.Message):
    __slots__ = ("messages", "code", "reason")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedScalarFieldContainer[str]
    code: int
    reason: str
    def __init__(self, messages: _Optional[_Iterable[str]] = ..., code: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class Patch(_message.Message):
    __slots__ = ("json_patch",)
    JSON_PATCH_FIELD_NUMBER: _ClassVar[int]
    json_patch: bytes
    def __init__(self, json_patch: _Optional[bytes] = ...) -> None: ...

class Skip(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: str
    def __init__(self, reason: _Optional[str] = ...) -> None: ...

class Exempt(_message.Message):
    __slots__ = ("exception",)
    EXCEPTION_FIELD_NUMBER: _ClassVar[int]
    exception: str
    def __init__(self, exception: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("cause", "code", "in_any_mode", "permanent")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    IN_ANY_MODE_FIELD_NUMBER: _ClassVar[int]
    PERMANENT_FIELD_NUMBER: _ClassVar[int]
    cause: str
    code: int
    in_any_mode: bool
    permanent: bool
    def __init__(self, cause: _Optional[str] = ..., code: _Optional[int] = ..., in_any_mode: _Optional[bool] = ..., permanent: _Optional[bool] = ...) -> None: ...

class HandleRequest(_message.Message):
    __slots__ = ("revision", "binding", "operation", "object", "failures", "old_object")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    BINDING_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    OLD_OBJECT_FIELD_NUMBER: _ClassVar[int]
    revision: str
    binding: Selection
    operation: _description_pb2.Operation
    object: bytes
    failures: int
    old_object: bytes
    def __init__(self, revision: _Optional[str] = ..., binding: _Optional[_Union[Selection, _Mapping]] = ..., operation: _Optional[_Union[_description_pb2.Operation, str]] = ..., object: _Optional[bytes] = ..., failures: _Optional[int] = ..., old_object: _Optional[bytes] = ...) -> None: ...

class HandleResponse(_message.Message):
    __slots__ = ("handled", "generated", "enqueue")
    HANDLED_FIELD_NUMBER: _ClassVar[int]
    GENERATED_FIELD_NUMBER: _ClassVar[int]
    ENQUEUE_FIELD_NUMBER: _ClassVar[int]
    handled: Handled
    generated: _containers.RepeatedScalarFieldContainer[bytes]
    enqueue: _containers.RepeatedCompositeFieldContainer[Enqueue]
    def __init__(self, handled: _Optional[_Union[Handled, _Mapping]] = ..., generated: _Optional[_Iterable[bytes]] = ..., enqueue: _Optional[_Iterable[_Union[Enqueue, _Mapping]]] = ...) -> None: ...

class Enqueue(_message.Message):
    __slots__ = ("binding", "namespace", "name")
    BINDING_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    binding: str
    namespace: str
    name: str
    def __init__(self, binding: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class FinalizeRequest(_message.Message):
    __slots__ = ("revision", "binding", "object", "failures")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    BINDING_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    revision: str
    binding: Selection
    object: bytes
    failures: int
    def __init__(self, revision: _Optional[str] = ..., binding: _Optional[_Union[Selection, _Mapping]] = ..., object: _Optional[bytes] = ..., failures: _Optional[int] = ...) -> None: ...

class FinalizeResponse(_message.Message):
    __slots__ = ("handled",)
    HANDLED_FIELD_NUMBER: _ClassVar[int]
    handled: Handled
    def __init__(self, handled: _Optional[_Union[Handled, _Mapping]] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ("revision", "schedule", "due", "number")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    revision: str
    schedule: str
    due: str
    number: int
    def __init__(self, revision: _Optional[str] = ..., schedule: _Optional[str] = ..., due: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ("handled",)
    HANDLED_FIELD_NUMBER: _ClassVar[int]
    handled: Handled
    def __init__(self, handled: _Optional[_Union[Handled, _Mapping]] = ...) -> None: ...

class Handled(_message.Message):
    __slots__ = ("done", "skip", "exempt", "failure")
    DONE_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    EXEMPT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    done: Done
    skip: Skip
    exempt: Exempt
    failure: Failure
    def __init__(self, done: _Optional[_Union[Done, _Mapping]] = ..., skip: _Optional[_Union[Skip, _Mapping]] = ..., exempt: _Optional[_Union[Exempt, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ("again_after_millis",)
    AGAIN_AFTER_MILLIS_FIELD_NUMBER: _ClassVar[int]
    again_after_millis: int
    def __init__(self, again_after_millis: _Optional[int] = ...) -> None: ...
