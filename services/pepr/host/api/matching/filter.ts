// The filters that Postern matches by. They may match too much: exact.ts has the last word.

import type { Filter, Target } from "../core.js";
import type { Binding } from "../types.js";
import { OPERATIONS, type Write } from "./exact.js";
import { asRe2 } from "./re2.js";

export function filterOf(binding: Binding): Filter {
  const { filters, patterns } = binding;
  return {
    targets: targetsOf(binding),
    names: filters.name ? [filters.name] : [],
    nameRegexes: asRe2(patterns.name ? [patterns.name] : []),
    // The empty name stands for cluster-scoped objects, which Postern's list cannot say.
    namespaces: filters.namespaces.includes("") ? [] : filters.namespaces.map(String),
    namespaceRegexes: asRe2(patterns.namespaces),
    labels: asText(filters.labels),
    annotations: asText(filters.annotations),
    ...(filters.deletionTimestamp && { deleting: true }),
  };
}

/** What Pepr's webhook rule or watch for the binding would cover. */
export function targetsOf(binding: Binding, writes: Write[] = OPERATIONS[binding.event]): Target[] {
  const { group = "", version = "", kind = "", plural } = binding.kind;
  const [resource = "", subresource = ""] = (plural || `${kind.toLowerCase()}s`).split("/");
  const operations = writes.map((write) => `OPERATION_${write}` as const);
  // On a subresource, a binding names the kind that is sent, and a target would name the parent's.
  const target = {
    group,
    version,
    kind: subresource ? "" : kind,
    resource,
    subresource,
    operations,
  };
  const coversDebugging =
    resource === "pods" && !group && !subresource && !binding.isWatch && writes.includes("UPDATE");
  return coversDebugging
    ? [target, { ...target, subresource: "ephemeralcontainers", operations: ["OPERATION_UPDATE"] }]
    : [target];
}

function asText(wanted: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(wanted).map(([key, it]) => [key, it ? String(it) : ""]));
}
