// Decides as Pepr does whether a binding applies. Unlike Postern's filter, it reads names only from
// the object, and takes a missing one for the empty text.

import type { KubernetesObject } from "kubernetes-fluent-client";

import type { AdmissionRequest, Binding, BindingEvent } from "../types.js";

/** The namespaces that bound a binding from outside. */
export interface Bounds {
  /** Its capability's. Empty means all. */
  allowed: string[];
  ignored: string[];
}

/** A binding, with what it needs of its capability and module. */
export interface Placed {
  binding: Binding;
  /** `CAPABILITY/BINDING`. */
  id: string;
  bounds: Bounds;
}

export type Write = "CREATE" | "UPDATE" | "DELETE";

export const OPERATIONS: Record<BindingEvent, Write[]> = {
  CREATE: ["CREATE"],
  UPDATE: ["UPDATE"],
  DELETE: ["DELETE"],
  CREATEORUPDATE: ["CREATE", "UPDATE"],
  "*": ["CREATE", "UPDATE", "DELETE"],
};

/** What rules out a request by its envelope, if anything. */
export function requestMismatch(
  { kind, event }: Binding,
  request: AdmissionRequest,
): string | undefined {
  if (!OPERATIONS[event].includes(request.operation as Write)) return "the event does not match";
  const sent = request.kind;
  const fits =
    (!kind.kind || kind.kind === sent.kind) &&
    (!kind.group || kind.group === sent.group) &&
    (!kind.version || kind.version === sent.version);
  return fits ? undefined : "the kind does not match";
}

/** What rules out an object, if anything. */
export function objectMismatch(
  binding: Binding,
  bounds: Bounds,
  object: KubernetesObject,
): string | undefined {
  const { filters } = binding;
  const metadata = object.metadata ?? {};
  if (filters.deletionTimestamp && !metadata.deletionTimestamp) {
    return "WithDeletionTimestamp does not match";
  }
  if (!hasAll(metadata.labels, filters.labels)) return "WithLabel does not match";
  if (!hasAll(metadata.annotations, filters.annotations)) return "WithAnnotation does not match";
  return (
    nameMismatch(binding, metadata.name ?? "") ??
    namespaceMismatch(binding, metadata.namespace ?? "") ??
    boundsMismatch(bounds, object.kind === "Namespace" ? metadata.name : metadata.namespace)
  );
}

export function nameMismatch({ filters, patterns }: Binding, name: string): string | undefined {
  if (filters.name && filters.name !== name) return "WithName does not match";
  return patterns.name?.test(name) === false ? "WithNameRegex does not match" : undefined;
}

export function namespaceMismatch(
  { filters, patterns }: Binding,
  namespace: string,
): string | undefined {
  if (filters.namespaces.length > 0 && !filters.namespaces.includes(namespace)) {
    return "InNamespace does not match";
  }
  if (patterns.namespaces.length > 0 && !patterns.namespaces.some((it) => it.test(namespace))) {
    return "InNamespaceRegex does not match";
  }
  return undefined;
}

function boundsMismatch({ allowed, ignored }: Bounds, namespace?: string): string | undefined {
  if (allowed.length > 0 && !(namespace && allowed.includes(namespace))) {
    return "the capability's namespaces do not match";
  }
  return namespace && ignored.includes(namespace) ? "the namespace is ignored" : undefined;
}

/** An empty wanted value stands for any. */
export function hasAll(
  actual: Record<string, string> | undefined,
  wanted: Record<string, string>,
): boolean {
  for (const key in wanted) {
    if (!actual || !Object.hasOwn(actual, key)) return false;
    if (wanted[key] && wanted[key] !== actual[key]) return false;
  }
  return true;
}
