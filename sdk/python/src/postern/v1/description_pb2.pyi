from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SEVERITY_UNSPECIFIED: _ClassVar[Severity]
    SEVERITY_INFO: _ClassVar[Severity]
    SEVERITY_LOW: _ClassVar[Severity]
    SEVERITY_MEDIUM: _ClassVar[Severity]
    SEVERITY_HIGH: _ClassVar[Severity]
    SEVERITY_CRITICAL: _ClassVar[Severity]

class Updates(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UPDATES_UNSPECIFIED: _ClassVar[Updates]
    UPDATES_ALL: _ClassVar[Updates]
    UPDATES_GENERATION: _ClassVar[Updates]

class Queue(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    QUEUE_UNSPECIFIED: _ClassVar[Queue]
    QUEUE_OBJECT: _ClassVar[Queue]
    QUEUE_KIND_AND_NAMESPACE: _ClassVar[Queue]
    QUEUE_KIND: _ClassVar[Queue]
    QUEUE_GLOBAL: _ClassVar[Queue]

class DeletionPolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DELETION_POLICY_UNSPECIFIED: _ClassVar[DeletionPolicy]
    DELETION_POLICY_DELETE: _ClassVar[DeletionPolicy]
    DELETION_POLICY_KEEP: _ClassVar[DeletionPolicy]

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PHASE_UNSPECIFIED: _ClassVar[Phase]
    PHASE_MUTATE: _ClassVar[Phase]
    PHASE_VALIDATE: _ClassVar[Phase]
    PHASE_WATCH: _ClassVar[Phase]
    PHASE_RECONCILE: _ClassVar[Phase]
    PHASE_FINALIZE: _ClassVar[Phase]

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_ENFORCE: _ClassVar[Mode]
    MODE_WARN: _ClassVar[Mode]
    MODE_AUDIT: _ClassVar[Mode]

class OnError(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ON_ERROR_UNSPECIFIED: _ClassVar[OnError]
    ON_ERROR_REJECT: _ClassVar[OnError]
    ON_ERROR_AUDIT: _ClassVar[OnError]
    ON_ERROR_IGNORE: _ClassVar[OnError]

class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPERATION_UNSPECIFIED: _ClassVar[Operation]
    OPERATION_CREATE: _ClassVar[Operation]
    OPERATION_UPDATE: _ClassVar[Operation]
    OPERATION_DELETE: _ClassVar[Operation]
    OPERATION_CONNECT: _ClassVar[Operation]

class FailurePolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FAILURE_POLICY_UNSPECIFIED: _ClassVar[FailurePolicy]
    FAILURE_POLICY_FAIL: _ClassVar[FailurePolicy]
    FAILURE_POLICY_IGNORE: _ClassVar[FailurePolicy]
SEVERITY_UNSPECIFIED: Severity
SEVERITY_INFO: Severity
SEVERITY_LOW: Severity
SEVERITY_MEDIUM: Severity
SEVERITY_HIGH: Severity
SEVERITY_CRITICAL: Severity
UPDATES_UNSPECIFIED: Updates
UPDATES_ALL: Updates
UPDATES_GENERATION: Updates
QUEUE_UNSPECIFIED: Queue
QUEUE_OBJECT: Queue
QUEUE_KIND_AND_NAMESPACE: Queue
QUEUE_KIND: Queue
QUEUE_GLOBAL: Queue
DELETION_POLICY_UNSPECIFIED: DeletionPolicy
DELETION_POLICY_DELETE: DeletionPolicy
DELETION_POLICY_KEEP: DeletionPolicy
PHASE_UNSPECIFIED: Phase
PHASE_MUTATE: Phase
PHASE_VALIDATE: Phase
PHASE_WATCH: Phase
PHASE_RECONCILE: Phase
PHASE_FINALIZE: Phase
MODE_UNSPECIFIED: Mode
MODE_ENFORCE: Mode
MODE_WARN: Mode
MODE_AUDIT: Mode
ON_ERROR_UNSPECIFIED: OnError
ON_ERROR_REJECT: OnError
ON_ERROR_AUDIT: OnError
ON_ERROR_IGNORE: OnError
OPERATION_UNSPECIFIED: Operation
OPERATION_CREATE: Operation
OPERATION_UPDATE: Operation
OPERATION_DELETE: Operation
OPERATION_CONNECT: Operation
FAILURE_POLICY_UNSPECIFIED: FailurePolicy
FAILURE_POLICY_FAIL: FailurePolicy
FAILURE_POLICY_IGNORE: FailurePolicy

class Capability(_message.Message):
    __slots__ = ("name", "description", "namespaces", "bindings", "schedules", "uses_store")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    BINDINGS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULES_FIELD_NUMBER: _ClassVar[int]
    USES_STORE_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    bindings: _containers.RepeatedCompositeFieldContainer[Binding]
    schedules: _containers.RepeatedCompositeFieldContainer[Schedule]
    uses_store: bool
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., namespaces: _Optional[_Iterable[str]] = ..., bindings: _Optional[_Iterable[_Union[Binding, _Mapping]]] = ..., schedules: _Optional[_Iterable[_Union[Schedule, _Mapping]]] = ..., uses_store: _Optional[bool] = ...) -> None: ...

class Binding(_message.Message):
    __slots__ = ("name", "phase", "filter", "mode", "on_error", "skip_finalizer_removal", "also_audit", "reinvoke", "queue", "finalizer", "generates", "strict", "judges_scale_by_parent", "preferred_targets", "handling", "owns", "writes_status", "updates", "severity", "category", "scan_mode", "scans_only")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    ON_ERROR_FIELD_NUMBER: _ClassVar[int]
    SKIP_FINALIZER_REMOVAL_FIELD_NUMBER: _ClassVar[int]
    ALSO_AUDIT_FIELD_NUMBER: _ClassVar[int]
    REINVOKE_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FINALIZER_FIELD_NUMBER: _ClassVar[int]
    GENERATES_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    JUDGES_SCALE_BY_PARENT_FIELD_NUMBER: _ClassVar[int]
    PREFERRED_TARGETS_FIELD_NUMBER: _ClassVar[int]
    HANDLING_FIELD_NUMBER: _ClassVar[int]
    OWNS_FIELD_NUMBER: _ClassVar[int]
    WRITES_STATUS_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    SCAN_MODE_FIELD_NUMBER: _ClassVar[int]
    SCANS_ONLY_FIELD_NUMBER: _ClassVar[int]
    name: str
    phase: Phase
    filter: Filter
    mode: Mode
    on_error: OnError
    skip_finalizer_removal: bool
    also_audit: bool
    reinvoke: bool
    queue: Queue
    finalizer: str
    generates: Generates
    strict: bool
    judges_scale_by_parent: bool
    preferred_targets: _containers.RepeatedCompositeFieldContainer[Target]
    handling: Handling
    owns: _containers.RepeatedCompositeFieldContainer[ClusterKind]
    writes_status: bool
    updates: Updates
    severity: Severity
    category: str
    scan_mode: Mode
    scans_only: bool
    def __init__(self, name: _Optional[str] = ..., phase: _Optional[_Union[Phase, str]] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ..., mode: _Optional[_Union[Mode, str]] = ..., on_error: _Optional[_Union[OnError, str]] = ..., skip_finalizer_removal: _Optional[bool] = ..., also_audit: _Optional[bool] = ..., reinvoke: _Optional[bool] = ..., queue: _Optional[_Union[Queue, str]] = ..., finalizer: _Optional[str] = ..., generates: _Optional[_Union[Generates, _Mapping]] = ..., strict: _Optional[bool] = ..., judges_scale_by_parent: _Optional[bool] = ..., preferred_targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ..., handling: _Optional[_Union[Handling, _Mapping]] = ..., owns: _Optional[_Iterable[_Union[ClusterKind, _Mapping]]] = ..., writes_status: _Optional[bool] = ..., updates: _Optional[_Union[Updates, str]] = ..., severity: _Optional[_Union[Severity, str]] = ..., category: _Optional[str] = ..., scan_mode: _Optional[_Union[Mode, str]] = ..., scans_only: _Optional[bool] = ...) -> None: ...

class Handling(_message.Message):
    __slots__ = ("every_change", "ignores_finalizers", "queue_group", "replays", "follows_labels", "mark")
    EVERY_CHANGE_FIELD_NUMBER: _ClassVar[int]
    IGNORES_FINALIZERS_FIELD_NUMBER: _ClassVar[int]
    QUEUE_GROUP_FIELD_NUMBER: _ClassVar[int]
    REPLAYS_FIELD_NUMBER: _ClassVar[int]
    FOLLOWS_LABELS_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    every_change: bool
    ignores_finalizers: bool
    queue_group: str
    replays: bool
    follows_labels: bool
    mark: Mark
    def __init__(self, every_change: _Optional[bool] = ..., ignores_finalizers: _Optional[bool] = ..., queue_group: _Optional[str] = ..., replays: _Optional[bool] = ..., follows_labels: _Optional[bool] = ..., mark: _Optional[_Union[Mark, _Mapping]] = ...) -> None: ...

class Mark(_message.Message):
    __slots__ = ("owner", "domain", "name", "value")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    owner: str
    domain: str
    name: str
    value: str
    def __init__(self, owner: _Optional[str] = ..., domain: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class Generates(_message.Message):
    __slots__ = ("kind", "namespaces", "adopt", "deletion_policy")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    ADOPT_FIELD_NUMBER: _ClassVar[int]
    DELETION_POLICY_FIELD_NUMBER: _ClassVar[int]
    kind: ClusterKind
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    adopt: bool
    deletion_policy: DeletionPolicy
    def __init__(self, kind: _Optional[_Union[ClusterKind, _Mapping]] = ..., namespaces: _Optional[_Iterable[str]] = ..., adopt: _Optional[bool] = ..., deletion_policy: _Optional[_Union[DeletionPolicy, str]] = ...) -> None: ...

class ClusterKind(_message.Message):
    __slots__ = ("group", "version", "kind", "resource")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    group: str
    version: str
    kind: str
    resource: str
    def __init__(self, group: _Optional[str] = ..., version: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ...) -> None: ...

class Freshness(_message.Message):
    __slots__ = ("fresh_millis", "stale_millis")
    FRESH_MILLIS_FIELD_NUMBER: _ClassVar[int]
    STALE_MILLIS_FIELD_NUMBER: _ClassVar[int]
    fresh_millis: int
    stale_millis: int
    def __init__(self, fresh_millis: _Optional[int] = ..., stale_millis: _Optional[int] = ...) -> None: ...

class AccessRule(_message.Message):
    __slots__ = ("api_groups", "resources", "verbs", "resource_names")
    API_GROUPS_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    VERBS_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_NAMES_FIELD_NUMBER: _ClassVar[int]
    api_groups: _containers.RepeatedScalarFieldContainer[str]
    resources: _containers.RepeatedScalarFieldContainer[str]
    verbs: _containers.RepeatedScalarFieldContainer[str]
    resource_names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, api_groups: _Optional[_Iterable[str]] = ..., resources: _Optional[_Iterable[str]] = ..., verbs: _Optional[_Iterable[str]] = ..., resource_names: _Optional[_Iterable[str]] = ...) -> None: ...

class Schedule(_message.Message):
    __slots__ = ("name", "every_seconds", "cron", "start_time", "completions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EVERY_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CRON_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    COMPLETIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    every_seconds: int
    cron: str
    start_time: str
    completions: int
    def __init__(self, name: _Optional[str] = ..., every_seconds: _Optional[int] = ..., cron: _Optional[str] = ..., start_time: _Optional[str] = ..., completions: _Optional[int] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("targets", "names", "name_regexes", "namespaces", "namespace_regexes", "labels", "annotations", "deleting")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class AnnotationsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NAME_REGEXES_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_REGEXES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ANNOTATIONS_FIELD_NUMBER: _ClassVar[int]
    DELETING_FIELD_NUMBER: _ClassVar[int]
    targets: _containers.RepeatedCompositeFieldContainer[Target]
    names: _containers.RepeatedScalarFieldContainer[str]
    name_regexes: _containers.RepeatedScalarFieldContainer[str]
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    namespace_regexes: _containers.RepeatedScalarFieldContainer[str]
    labels: _containers.ScalarMap[str, str]
    annotations: _containers.ScalarMap[str, str]
    deleting: bool
    def __init__(self, targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ..., names: _Optional[_Iterable[str]] = ..., name_regexes: _Optional[_Iterable[str]] = ..., namespaces: _Optional[_Iterable[str]] = ..., namespace_regexes: _Optional[_Iterable[str]] = ..., labels: _Optional[_Mapping[str, str]] = ..., annotations: _Optional[_Mapping[str, str]] = ..., deleting: _Optional[bool] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("group", "version", "kind", "resource", "subresource", "operations")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    group: str
    version: str
    kind: str
    resource: str
    subresource: str
    operations: _containers.RepeatedScalarFieldContainer[Operation]
    def __init__(self, group: _Optional[str] = ..., version: _Optional[str] = ..., kind: _Optional[str] = ..., resource: _Optional[str] = ..., subresource: _Optional[str] = ..., operations: _Optional[_Iterable[_Union[Operation, str]]] = ...) -> None: ...

class Exception(_message.Message):
    __slots__ = ("name", "bindings", "filter", "reason", "expires", "conditional")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BINDINGS_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_FIELD_NUMBER: _ClassVar[int]
    CONDITIONAL_FIELD_NUMBER: _ClassVar[int]
    name: str
    bindings: _containers.RepeatedScalarFieldContainer[str]
    filter: Filter
    reason: str
    expires: str
    conditional: bool
    def __init__(self, name: _Optional[str] = ..., bindings: _Optional[_Iterable[str]] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ..., reason: _Optional[str] = ..., expires: _Optional[str] = ..., conditional: _Optional[bool] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ("module", "on_error", "timeout_seconds", "ignored_namespaces", "failure_policies", "watch_ignored_namespaces", "judge_kube_system")
    class FailurePoliciesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: FailurePolicy
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[FailurePolicy, str]] = ...) -> None: ...
    MODULE_FIELD_NUMBER: _ClassVar[int]
    ON_ERROR_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    IGNORED_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    FAILURE_POLICIES_FIELD_NUMBER: _ClassVar[int]
    WATCH_IGNORED_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    JUDGE_KUBE_SYSTEM_FIELD_NUMBER: _ClassVar[int]
    module: str
    on_error: OnError
    timeout_seconds: int
    ignored_namespaces: _containers.RepeatedScalarFieldContainer[str]
    failure_policies: _containers.ScalarMap[str, FailurePolicy]
    watch_ignored_namespaces: _containers.RepeatedScalarFieldContainer[str]
    judge_kube_system: bool
    def __init__(self, module: _Optional[str] = ..., on_error: _Optional[_Union[OnError, str]] = ..., timeout_seconds: _Optional[int] = ..., ignored_namespaces: _Optional[_Iterable[str]] = ..., failure_policies: _Optional[_Mapping[str, FailurePolicy]] = ..., watch_ignored_namespaces: _Optional[_Iterable[str]] = ..., judge_kube_system: _Optional[bool] = ...) -> None: ...
