// Turns a capability's bindings, as they were written, into those of a description.

import type * as core from "../core/index.js";
import type { Surroundings } from "../handlers/context.js";
import { clusterKind, nameOf, resolveKind, type Kind } from "../kinds/kind.js";
import type { Faults } from "./faults.js";
import { filterOf } from "./filter.js";
import { handlerOf, mappingOf } from "./handlers.js";
import { termsOf, type Declared, type Operating } from "./when.js";

export const ON_ERROR = ["reject", "audit", "ignore"];
const ADMITTING = {
  name: "string",
  mode: ["enforce", "warn", "audit"],
  onError: ON_ERROR,
  strict: "boolean",
  severity: ["info", "low", "medium", "high", "critical"],
  category: "string",
} as const;
const OPTIONS = {
  mutate: { ...ADMITTING, reinvoke: "boolean" },
  validate: ADMITTING,
  watch: { name: "string" },
  reconcile: { name: "string", queue: ["object", "kindAndNamespace", "kind", "global"] },
  finalize: { name: "string", finalizer: "string" },
} as const;

/** The actions that heed each declaration. */
const HEEDED_BY: Record<keyof Operating, Declared["action"][]> = {
  owns: ["reconcile"],
  watches: ["reconcile"],
  writesStatus: ["reconcile", "finalize"],
  updates: ["reconcile", "watch"],
};

export function bindingsOf(
  capability: string,
  bindings: Declared[],
  surroundings: Surroundings,
  outer: Faults,
): core.BindingDefinition[] {
  const names = new Set(bindings.map((it) => it.options?.name));
  return bindings.flatMap((written) => {
    const name = written.options?.name ?? freeName(written.action, written.terms.kind, names);
    const id = `${capability}/${name}`;
    const faults = outer.at("binding", id);
    const operating = operatingOf(written, bindings, faults);
    const kind = surroundings.known(written.terms.kind);
    const declared = { ...written, terms: { ...written.terms, kind } };
    const own = bindingOf(declared, { id, name, ...operating }, surroundings, faults);
    const mappings = (operating.watches ?? []).map(({ kind: given, mapper }) => {
      faults.callback(mapper);
      const related = { kind: surroundings.known(given), mapper };
      const watch = { action: "watch", terms: termsOf(related.kind) } as const;
      const kinds = own.filter.targets.length > 0 ? resolveKind(kind) : [];
      const isClusterScoped = kinds.every((it) => it.namespaced === false);
      return {
        name: freeName(`${name}-watches`, related.kind, names),
        filter: filterOf(watch, faults),
        ...mappingOf(related, { binding: id, isClusterScoped }, surroundings),
      };
    });
    return [own, ...mappings];
  });
}

function bindingOf(
  declared: Declared,
  { id, name, writesStatus, updates, ...operating }: Operating & { id: string; name: string },
  surroundings: Surroundings,
  faults: Faults,
): core.BindingDefinition {
  faults.callback(declared.callback);
  const options = faults.options(declared.options, OPTIONS[declared.action]);
  const { mode, onError, queue, reinvoke, strict, finalizer, severity, category } = options;
  const admits = declared.action === "mutate" || declared.action === "validate";
  const filter = filterOf(declared, faults);
  const owns = operating.owns?.flatMap(
    (it) => faults.attempt(() => clusterKind(surroundings.known(it))) ?? [],
  );
  const checked = faults.options({ updates }, { updates: ["all", "generation"] });
  const rights = { id, owns: owns ?? [], writesStatus: writesStatus === true };
  return {
    ...{ name, filter, reinvoke, strict, finalizer, category, owns, writesStatus },
    mode: enumValue<core.Mode>("MODE", mode),
    onError: enumValue<core.OnError>("ON_ERROR", onError),
    queue: enumValue<core.Queue>("QUEUE", queue),
    severity: enumValue<core.Severity>("SEVERITY", severity),
    updates: enumValue<core.Updates>("UPDATES", checked.updates),
    skipFinalizerRemoval: admits && filter.deleting === undefined,
    ...handlerOf(declared, rights, surroundings),
  };
}

/** Several actions may follow one declaration. Each takes what it heeds, and one of them must. */
function operatingOf({ action, terms }: Declared, all: Declared[], faults: Faults): Operating {
  const actions = all.filter((it) => it.terms === terms).map((it) => it.action);
  const entries = Object.entries(terms.operating).filter(([word]) => {
    const heeding = HEEDED_BY[word as keyof Operating];
    if (!heeding.some((it) => actions.includes(it))) {
      faults.add(`${word}() is for ${heeding.join(" or ")}`);
    }
    return heeding.includes(action);
  });
  return Object.fromEntries(entries);
}

export function enumValue<T extends string>(prefix: string, word?: string): T | undefined {
  if (word === undefined) return undefined;
  return `${prefix}_${word.replace(/[A-Z]/g, "_$&").toUpperCase()}` as T;
}

/** `PREFIX-KIND`, with a number from the second on. It does not depend on other kinds' bindings. */
function freeName(prefix: string, given: Kind, taken: Set<string | undefined>): string {
  let kind = nameOf(given).split("/").pop();
  try {
    if (typeof given === "function") kind = resolveKind(given)[0]?.kind;
  } catch {
    // The filter reports it.
  }
  const stem = `${prefix}-${(kind ?? "").toLowerCase().replace("*", "any")}`;
  let name = stem;
  for (let number = 2; taken.has(name); number += 1) name = `${stem}-${String(number)}`;
  taken.add(name);
  return name;
}
