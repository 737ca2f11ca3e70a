// Checks a backend, and turns it into a definition for the engine.

import { DEFAULT_TIMEOUT_SECONDS } from "../core/admission.js";
import type * as core from "../core/index.js";
import { Context, type Surroundings } from "../handlers/context.js";
import { Run } from "../handlers/event.js";
import { Request } from "../handlers/request.js";
import { CustomKind } from "../kinds/custom.js";
import { amongDefined, clusterKind } from "../kinds/kind.js";
import type { Backend } from "./backend.js";
import { bindingsOf, enumValue, ON_ERROR } from "./bindings.js";
import { Capability } from "./capability.js";
import { Faults, InvalidBackend } from "./faults.js";
import { scheduleOf } from "./schedules.js";

/** It also declares to `reads` the kinds that are read. */
export function compile(backend: Backend, outside: Omit<Surroundings, "known">): core.Definition {
  const faults = new Faults("the backend");
  const settings = settingsOf(backend, faults);
  const written = backend.declared.capabilities.filter((it) => it instanceof Capability);
  if (written.length < backend.declared.capabilities.length) faults.add("add() takes capabilities");
  const defined = written.flatMap((it) => definedBy(it, faults.at("capability", it.name)));
  const known: Surroundings["known"] = (kind) => amongDefined(kind, defined);
  const surroundings = { ...outside, known };
  const reads: core.ClusterKind[] = [];
  const access: core.AccessRule[] = [];
  const capabilities = written.map((capability) => {
    const own = faults.at("capability", capability.name);
    own.texts({ names: [capability.name] });
    reads.push(
      ...capability.declared.reads.flatMap((it) => own.attempt(() => clusterKind(known(it))) ?? []),
    );
    access.push(...accessOf(capability, known, own));
    return capabilityOf(capability, surroundings, own);
  });
  if (faults.all.length > 0) throw new InvalidBackend(faults.all);
  for (const kind of reads) surroundings.reads.declare(kind);
  return {
    capabilities,
    settings,
    strict: true,
    fieldManager: backend.name,
    definitions: [...new Set(defined.map(manifestOf))],
    reads: distinct(reads),
    access: distinct(access),
    beforeAdmission: backend.declared.before.map(
      (hook) => (admission, scope) => hook(new Request(admission, scope, surroundings)),
    ),
    afterAdmission: backend.declared.after.map(
      (hook) => (call, scope) =>
        hook(new Request(call.admission, scope, surroundings), call.findings),
    ),
  };
}

function definedBy({ declared }: Capability, faults: Faults): CustomKind<unknown>[] {
  const read = (given: (typeof declared.definitions)[number]): CustomKind<unknown> => {
    const isDefinition = Boolean((given as { spec?: { names?: object } } | undefined)?.spec?.names);
    const kind = isDefinition && !(given instanceof CustomKind) ? new CustomKind(given) : given;
    if (kind instanceof CustomKind && kind.definition) return kind;
    throw new Error("defines() takes a CustomResourceDefinition, or a kind from CustomKind.of");
  };
  return declared.definitions.flatMap((it) => faults.attempt(() => read(it)) ?? []);
}

function manifestOf({ info, definition }: CustomKind<unknown>): string {
  const metadata = { name: `${info.resource}.${info.group}`, ...definition?.metadata };
  const head = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  return JSON.stringify({ ...head, ...definition, metadata });
}

function settingsOf({ name, options }: Backend, faults: Faults): core.Settings {
  const allowed = {
    onError: ON_ERROR,
    timeoutSeconds: "number",
    ignoreNamespaces: "array",
    judgeKubeSystem: "boolean",
  } as const;
  const given = faults.options(options, allowed);
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, ignoreNamespaces = [] } = given;
  faults.texts({ names: [name], ignoreNamespaces });
  if (timeoutSeconds < 1 || !Number.isInteger(timeoutSeconds)) {
    faults.add(`its timeoutSeconds is ${String(timeoutSeconds)}; use a whole number, from 1 to 30`);
  }
  return {
    module: name,
    onError: enumValue<core.OnError>("ON_ERROR", given.onError),
    timeoutSeconds,
    ignoredNamespaces: ignoreNamespaces,
    watchIgnoredNamespaces: ignoreNamespaces,
    judgeKubeSystem: given.judgeKubeSystem,
  };
}

function capabilityOf(
  { name, options, declared }: Capability,
  surroundings: Surroundings,
  faults: Faults,
): core.CapabilityDefinition {
  const allowed = { description: "string", namespaces: "array", store: "boolean" } as const;
  const { description, namespaces = [], store } = faults.options(options, allowed);
  faults.texts({ namespaces });
  const schedules = declared.schedules.map(({ options, callback }): core.ScheduleDefinition => {
    const own = faults.at("schedule", `${name}/${options?.name}`);
    own.callback(callback);
    const schedule = scheduleOf(options, own);
    return { ...schedule, callback: (run, scope) => callback(new Run(run, scope, surroundings)) };
  });
  return {
    name,
    description,
    namespaces,
    usesStore: store,
    bindings: bindingsOf(name, declared.bindings, surroundings, faults),
    schedules,
    onReady: declared.onReady.map((hook) => (_, scope) => hook(new Context(scope, surroundings))),
  };
}

function accessOf(
  { declared }: Capability,
  known: Surroundings["known"],
  faults: Faults,
): core.AccessRule[] {
  const derived = declared.needs.flatMap(({ kind, verbs, subresource }) => {
    const found = faults.attempt(() => clusterKind(known(kind)));
    if (!found) return [];
    const resource = subresource ? `${found.resource}/${subresource}` : found.resource;
    return [{ apiGroups: [found.group], resources: [resource], verbs }];
  });
  const list = "array";
  const allowed = { apiGroups: list, resources: list, verbs: list, resourceNames: list } as const;
  const rules = [...derived, ...declared.rules];
  for (const rule of rules) faults.options(rule, allowed);
  return rules;
}

function distinct<T>(items: T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
