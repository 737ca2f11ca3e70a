// The messages of proto/postern/v1 as plain data. Names and enum values are those of protobuf's
// JSON form, except that a `bytes` field holds its JSON text, and a 64-bit integer is a number.

/** A JSON document, as text or in UTF-8. */
export type JsonText = string | Uint8Array;

export type Operation = `OPERATION_${"CREATE" | "UPDATE" | "DELETE" | "CONNECT"}`;
export type Phase = `PHASE_${"MUTATE" | "VALIDATE" | "WATCH" | "RECONCILE" | "FINALIZE"}`;
export type Mode = `MODE_${"ENFORCE" | "WARN" | "AUDIT"}`;
export type OnError = `ON_ERROR_${"REJECT" | "AUDIT" | "IGNORE"}`;
export type Grounds = `GROUNDS_${"OBJECT" | "REQUEST"}`;
export type Queue = `QUEUE_${"OBJECT" | "KIND_AND_NAMESPACE" | "KIND" | "GLOBAL"}`;
export type Severity = `SEVERITY_${"INFO" | "LOW" | "MEDIUM" | "HIGH" | "CRITICAL"}`;
export type Updates = `UPDATES_${"ALL" | "GENERATION"}`;

export type Target = {
  group?: string;
  version?: string;
  kind?: string;
  resource?: string;
  subresource?: string;
  operations: Operation[];
};

export type Filter = {
  targets: Target[];
  names?: string[];
  nameRegexes?: string[];
  namespaces?: string[];
  namespaceRegexes?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  deleting?: boolean;
};

export type Binding = {
  name: string;
  phase: Phase;
  filter: Filter;
  mode?: Mode;
  onError?: OnError;
  skipFinalizerRemoval?: boolean;
  alsoAudit?: boolean;
  reinvoke?: boolean;
  strict?: boolean;
  queue?: Queue;
  finalizer?: string;
  handling?: Handling;
  severity?: Severity;
  category?: string;
  owns?: ClusterKind[];
  writesStatus?: boolean;
  updates?: Updates;
};

export type Handling = {
  everyChange?: boolean;
  ignoresFinalizers?: boolean;
  queueGroup?: string;
  replays?: boolean;
  followsLabels?: boolean;
  mark?: Mark;
};

export type Mark = { owner: string; domain: string; name: string; value: string };

export type Schedule = {
  name: string;
  everySeconds?: number;
  cron?: string;
  startTime?: string;
  completions?: number;
};

export type Capability = {
  name: string;
  description?: string;
  namespaces?: string[];
  bindings: Binding[];
  schedules?: Schedule[];
  usesStore?: boolean;
};

export type Settings = {
  module?: string;
  onError?: OnError;
  timeoutSeconds?: number;
  ignoredNamespaces?: string[];
  watchIgnoredNamespaces?: string[];
  judgeKubeSystem?: boolean;
  failurePolicies?: Record<string, `FAILURE_POLICY_${"FAIL" | "IGNORE"}`>;
};

export type ClusterKind = { group: string; version: string; kind: string; resource: string };

export type AccessRule = {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
};

/** `DescribeResponse`. */
export type Description = {
  revision: string;
  capabilities: Capability[];
  settings?: Settings;
  reads?: ClusterKind[];
  access?: AccessRule[];
  definitions?: string[];
  fieldManager?: string;
  strict?: boolean;
};

export type Selection = { id: string; reinvoked?: boolean };

/** `MutateRequest` or `ValidateRequest`. */
export type AdmitRequest = { review: JsonText; bindings: Selection[]; object?: JsonText };

export type Deny = { messages: string[]; code?: number; reason?: string };
export type Failure = { cause: string; code?: number; inAnyMode?: boolean; permanent?: boolean };
export type Skip = { reason: string };

/** It has exactly one of the first five fields. */
export type Outcome = {
  allow?: Record<string, never>;
  deny?: Deny;
  patch?: { jsonPatch: string };
  skip?: Skip;
  failure?: Failure;
  grounds?: Grounds;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
};

export type FinalizeRequest = { binding: Selection; object: JsonText; failures?: number };
export type HandleRequest = FinalizeRequest & { operation: Operation; oldObject?: JsonText };
export type RunRequest = { schedule: string; due: string; number: number };

export type Enqueue = { binding: string; namespace: string; name: string };

/** It has exactly one of the first three fields. The last is that of `HandleResponse`. */
export type Handled = {
  done?: { againAfterMillis?: number };
  skip?: Skip;
  failure?: Failure;
  enqueue?: Enqueue[];
};

/** W3C trace context, which is also a set of HTTP headers. It is empty outside any trace. */
export type TraceContext = Partial<Record<"traceparent" | "tracestate", string>> &
  Record<string, string>;
