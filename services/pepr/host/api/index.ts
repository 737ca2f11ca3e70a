// What a module gets when it imports `pepr`.

export { K8s, RegisterKind, fetch, fetchStatus, kind, kind as a } from "kubernetes-fluent-client";
export * as R from "ramda";

export { Capability } from "./capability.js";
export { Log } from "./log.js";
export { metricsCollector } from "./metrics.js";
export { PeprModule } from "./module.js";
export { PeprMutateRequest, PeprValidateRequest } from "./request.js";
export * as sdk from "./sdk.js";
export * as PeprUtils from "./utils.js";
