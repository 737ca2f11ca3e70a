export { Backend, type BackendOptions } from "./authoring/backend.js";
export {
  Capability,
  type CapabilityOptions,
  type ScheduleOptions,
} from "./authoring/capability.js";
export { InvalidBackend } from "./authoring/faults.js";
export type { ActionOptions, Actions, AdmitOptions, FinalizeOptions } from "./authoring/when.js";
export type { MutateOptions, OnError, ReconcileOptions, When } from "./authoring/when.js";
export { StoreError, type Change, type Store, type WriteOptions } from "./core/index.js";
export type {
  AccessRule,
  AdmissionRequest,
  Finding,
  TraceContext,
  UserInfo,
} from "./core/index.js";
export type { Context } from "./handlers/context.js";
export {
  againAfter,
  type Again,
  type Event,
  type NewCondition,
  type Run,
} from "./handlers/event.js";
export type { Mutation, Request } from "./handlers/request.js";
export { approve, deny, type Verdict } from "./handlers/verdict.js";
export { CustomKind, type Resource, type TypedKindOptions } from "./kinds/custom.js";
export type { CustomResourceDefinition } from "./kinds/definition.js";
export type { Kind, TypeOf } from "./kinds/kind.js";
export type { AnyObject, Condition, ObjectOf, Overlay, Wire } from "./kinds/types.js";
export type { Mapper, Reference } from "./operators/mapping.js";
export { PermanentError, WriteError } from "./operators/transport.js";
export type { RunOptions } from "./process/run.js";
