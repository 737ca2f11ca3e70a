import type { Binding } from "../types.js";
import { type Bounds, nameMismatch, namespaceMismatch } from "./exact.js";

/** Why Pepr would never run a binding, if that can be told. */
export function whyFutile(binding: Binding, bounds: Bounds): string | undefined {
  const { kind, filters } = binding;
  if ([kind.group, kind.version, kind.kind].includes("*")) {
    return "`*` is no wildcard in a group, version or kind";
  }
  if (!kind.kind && !kind.plural) return "its kind has no name";
  if (filters.deletionTimestamp && binding.event === "DELETE" && !binding.isWatch) {
    return "WithDeletionTimestamp does not go with IsDeleted; use IsUpdated";
  }
  if (filters.name && nameMismatch(binding, filters.name)) {
    return "WithNameRegex does not match the name in WithName";
  }
  return kind.kind === "Namespace" ? whyFutileOnNamespaces(binding) : whyOutside(binding, bounds);
}

function whyFutileOnNamespaces(binding: Binding): string | undefined {
  return namespaceMismatch(binding, "") && "a Namespace is in no namespace; use WithName";
}

function whyOutside(binding: Binding, { allowed, ignored }: Bounds): string | undefined {
  const { namespaces } = binding.filters;
  const stray = namespaces.find((namespace) => !allowed.includes(namespace));
  if (allowed.length > 0 && stray !== undefined) {
    return `InNamespace lists ${JSON.stringify(stray)}, which its capability's namespaces do not`;
  }
  const candidates = namespaces.length > 0 ? namespaces : allowed;
  if (candidates.length === 0) return undefined;
  const left = candidates.filter((namespace) => !namespaceMismatch(binding, namespace));
  if (left.length === 0) return `InNamespaceRegex matches none of ${candidates.join(", ")}`;
  if (left.every((namespace) => ignored.includes(namespace))) {
    return `all of its namespaces are ignored: ${left.join(", ")}`;
  }
  return undefined;
}
