// What a kind's name, class or definition stands for.

import type { ClusterKind } from "../core/index.js";
import { CustomKind, isVersion } from "./custom.js";
import type { KindInfo } from "./shape.js";
import { KINDS } from "./table.js";
import type { BaseObject, ObjectOf, Wire } from "./types.js";

/** `Pod`, `v1/Pod`, `apps/v1/Deployment`, `workloads`, `*`, a class like `V1Pod`, or a custom kind. */
export type Kind = string | CustomKind<unknown> | (new () => object);

export type TypeOf<K extends Kind> = K extends string
  ? ObjectOf<K>
  : K extends CustomKind<infer T>
    ? T & BaseObject
    : K extends new () => infer Instance
      ? Wire<Instance>
      : never;

export const WORKLOADS = "workloads";
const WORKLOAD_KINDS = [
  ...["Pod", "PodTemplate", "ReplicationController", "DaemonSet", "Deployment", "ReplicaSet"],
  ...["StatefulSet", "CronJob", "Job"],
];

/** One for each group that has the kind. An empty version means any. It throws if there is none. */
export function resolveKind(kind: Kind): KindInfo[] {
  if (kind instanceof CustomKind) return [kind.info];
  if (kind === WORKLOADS) return WORKLOAD_KINDS.flatMap(resolveKind);
  const { group, version, name } = parse(kind);
  if (name === "*") return [{ group, version, kind: name, resource: name }];
  const fits = (it: KindInfo): boolean =>
    it.kind === name && ["*", it.group].includes(group) && ["", it.version].includes(version);
  const found = KINDS.filter(fits).filter((it, at, all) => it.group !== all[at - 1]?.group);
  if (found.length > 0) return found.map((it) => ({ ...it, version }));
  const like = KINDS.find((it) =>
    [it.kind.toLowerCase(), it.resource].includes(name.toLowerCase()),
  );
  const guess = like ? `did you mean "${apiVersionOf(like)}/${like.kind}"? Otherwise, ` : "";
  throw new Error(
    `unknown kind "${nameOf(kind)}"; ${guess}a custom kind needs new CustomKind(...) or defines(...)`,
  );
}

/** The one kind and version to read, or to have access to. */
export function clusterKind(kind: Kind): ClusterKind {
  const [first] = kind === WORKLOADS ? [] : resolveKind(kind);
  if (!first || first.kind === "*") throw new Error(`"${nameOf(kind)}" is not one kind; name each`);
  const { group, resource } = first;
  const preferred = KINDS.find((it) => it.group === group && it.kind === first.kind)?.version;
  return { group, version: first.version || (preferred ?? ""), kind: first.kind, resource };
}

/** The one of `defined` that a kind stands for, with its plural and merge keys, or else the kind. */
export function amongDefined(kind: Kind, defined: CustomKind<unknown>[]): Kind {
  if (kind instanceof CustomKind ? kind.definition : typeof kind !== "string") return kind;
  const { info } = kind as Partial<CustomKind>;
  const name = info ? `${apiVersionOf(info)}/${info.kind}` : nameOf(kind);
  for (const one of defined) {
    const { group, version, kind: own } = one.info;
    const isBare = name === own && !KINDS.some((it) => it.kind === own);
    if (isBare || name === `${group}/${version}/${own}`) return one;
    const { definition } = one;
    const other = definition?.spec.versions.find((it) => name === `${group}/${it.name}/${own}`);
    if (definition && other)
      return new CustomKind({ spec: { ...definition.spec, versions: [other] } });
  }
  return kind;
}

export function apiVersionOf({ group, version }: { group: string; version: string }): string {
  return group === "" ? version : `${group}/${version}`;
}

export function nameOf(kind: Kind): string {
  if (kind instanceof CustomKind) return kind.info.kind;
  return typeof kind === "function" ? kind.name : String(kind);
}

function parse(kind: Kind): { group: string; version: string; name: string } {
  const model = /^(Core|Events)?V(\d+(?:(?:alpha|beta)\d+)?)(\w+)$/.exec(nameOf(kind));
  if (typeof kind === "function" && model) {
    const group = model[1] === "Core" ? "" : model[1] ? "events.k8s.io" : "*";
    return { group, version: `v${model[2] ?? ""}`, name: model[3] ?? "" };
  }
  const [name = "", version, group = "", ...rest] = nameOf(kind).split("/").reverse();
  if (version === undefined) return { group: "*", version: "", name };
  if (version === "*") return { group, version: "", name };
  if (isVersion(version) && rest.length === 0) return { group, version, name };
  throw new Error(`"${nameOf(kind)}" is not a kind; write Pod, v1/Pod or group/version/Kind`);
}
