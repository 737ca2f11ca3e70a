// A backend at its lowest level: raw filters and raw callbacks. Nothing here is checked.

import { createHash } from "node:crypto";

import type { JsonObject } from "./json/value.js";
import type * as message from "./messages.js";
import type { Scope } from "./scope.js";

export type MaybePromise<T> = T | PromiseLike<T>;

/** The `request` of an AdmissionReview. */
export interface AdmissionRequest {
  uid: string;
  operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  kind: { group: string; version: string; kind: string };
  resource: { group: string; version: string; resource: string };
  subResource?: string;
  name?: string;
  namespace?: string;
  userInfo?: UserInfo;
  object?: JsonObject | null;
  oldObject?: JsonObject | null;
  dryRun?: boolean;
  options?: JsonObject | null;
}

export interface UserInfo {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

export interface Admission {
  readonly phase: "mutate" | "validate";
  /** All callbacks of one call share it, and it may hold `Unparsed` parts. So hand out only copies. */
  readonly request: AdmissionRequest;
  /** For what the callbacks of one call share. A WeakMap would keep each review from being freed young. */
  readonly scratch: { value?: unknown };
  /** This mutation has already run for this request. */
  readonly reinvoked: boolean;
  /** Makes a copy of the object after earlier mutations, or on DELETE of the old one. See `lazyCopy`. */
  copyObject(options?: { eager: boolean }): JsonObject;
}

/** The first of `failure`, `skip`, `deny` and `object` that is set counts. None means consent. */
export interface Answer {
  failure?: message.Failure;
  skip?: message.Skip;
  deny?: message.Deny;
  /** What `deny` rests on. */
  grounds?: message.Grounds;
  /** From a mutation: the object as it should be. The engine makes the patch. */
  object?: unknown;
  /** In `object`, NaN counts as null and a Map as empty, as in `JSON.stringify`, and is no error. */
  lenient?: boolean;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
}

export interface Delivery {
  /** An object to finalize comes as a deletion. */
  readonly operation: message.Operation;
  /** The callback's own. */
  readonly object: JsonObject;
  readonly oldObject?: JsonObject;
  readonly failures: number;
}

/** What one binding found, before its mode and `onError` are applied. */
export interface Finding {
  /** `CAPABILITY/BINDING`. */
  binding: string;
  verdict: "allowed" | "denied" | "patched" | "skipped" | "failed";
  /** Why it denied or failed. */
  message?: string;
}

export type Callback<In, Out = unknown> = (input: In, scope: Scope) => MaybePromise<Out>;

export interface AdmittingBinding extends message.Binding {
  phase: "PHASE_MUTATE" | "PHASE_VALIDATE";
  callback: Callback<Admission, Answer>;
}

export interface DeliveringBinding extends message.Binding {
  phase: "PHASE_WATCH" | "PHASE_RECONCILE" | "PHASE_FINALIZE";
  callback: Callback<Delivery, message.Handled>;
}

export type BindingDefinition = AdmittingBinding | DeliveringBinding;

export interface ScheduleDefinition extends message.Schedule {
  callback: Callback<message.RunRequest>;
}

export interface CapabilityDefinition extends message.Capability {
  /** A name may be used once among the mutations, and once among the others. */
  bindings: BindingDefinition[];
  schedules?: ScheduleDefinition[];
  onReady?: Callback<undefined>[];
}

export interface Definition extends Omit<message.Description, "revision"> {
  capabilities: CapabilityDefinition[];
  /** If one throws, every binding of the call fails. */
  beforeAdmission?: Callback<Admission>[];
  /** The answer does not wait for these. */
  afterAdmission?: Callback<{ admission: Admission; findings: Finding[] }>[];
}

/** `salt` stands for the code behind the description, in the revision. */
export function describe(definition: Definition, salt = ""): message.Description {
  const { settings, reads, access, definitions, fieldManager, strict } = definition;
  const capabilities = definition.capabilities.map((it) => ({ ...it, onReady: undefined }));
  // JSON leaves out the callbacks.
  const content = JSON.stringify({
    capabilities,
    settings,
    reads,
    access,
    definitions,
    fieldManager,
    strict,
  });
  const revision = createHash("sha256").update(content).update(salt).digest("hex");
  return { ...(JSON.parse(content) as message.Description), revision };
}
