// What a kind's name, class or definition stands for.

import type { ClusterKind, Json } from "../core/index.js";
import { KINDS } from "../generated/builtin.js";
import type { KindInfo, Shape } from "./shape.js";
import type { AnyObject, BaseObject, ObjectOf, Wire } from "./types.js";

interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  required?: string[];
  default?: Json;
  "x-kubernetes-list-type"?: string;
  "x-kubernetes-list-map-keys"?: string[];
}

export interface CustomResourceDefinition {
  spec: {
    group: string;
    scope?: string;
    names: { kind: string; plural: string };
    versions: { name: string; storage?: boolean; schema?: { openAPIV3Schema?: object } }[];
  };
}

/** A custom kind, whose objects are of the type `T`. */
export class CustomKind<T = AnyObject> {
  /** It only carries the type. */
  declare readonly type?: T;
  readonly info: KindInfo;
  readonly shape?: Shape;

  /** A definition also makes merge keys and scope known, and stands for its stored version. */
  constructor(
    source: { apiVersion: string; kind: string; plural: string } | CustomResourceDefinition,
  ) {
    if ("spec" in source) {
      const { group, scope, names, versions } = source.spec;
      const { name = "", schema } = versions.find((it) => it.storage) ?? versions[0] ?? {};
      const namespaced = scope !== "Cluster";
      this.info = { group, version: name, kind: names.kind, resource: names.plural, namespaced };
      this.shape = shapeOf(schema?.openAPIV3Schema ?? {});
    } else {
      const [version = "", group = ""] = String(source.apiVersion).split("/").reverse();
      this.info = { group, version, kind: source.kind, resource: source.plural };
    }
    if (!isVersion(this.info.version) || !this.info.kind || !this.info.resource) {
      throw new TypeError(
        "a custom kind needs an apiVersion like example.com/v1, a kind and a plural",
      );
    }
  }
}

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
    `unknown kind "${nameOf(kind)}"; ${guess}a custom kind needs new CustomKind(...)`,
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

function isVersion(word: string): boolean {
  return /^v\d/.test(word);
}

function shapeOf(schema: Schema): Shape {
  const { properties = {}, additionalProperties: values, items } = schema;
  const keys = schema["x-kubernetes-list-map-keys"]?.map((name) => {
    const fallback = items?.properties?.[name]?.default;
    return { name, required: fallback === undefined, default: fallback };
  });
  return {
    fields: Object.fromEntries(Object.entries(properties).map(([key, it]) => [key, shapeOf(it)])),
    values: typeof values === "object" ? shapeOf(values) : undefined,
    set: schema["x-kubernetes-list-type"] === "set",
    keys,
    items: items && shapeOf(items),
  };
}
