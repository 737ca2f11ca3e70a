// The same merge as that of a rule in YAML.

import { field, isObject, setField, type Json, type JsonObject } from "../core/index.js";
import { stringifyExact } from "../core/json/exact.js";
import { SHAPES } from "../generated/builtin.js";
import { apiVersionOf } from "./kind.js";
import type { KindInfo, MergeKey, Shape } from "./shape.js";

type Shaped = Shape | string | undefined;

export function shapeOfKind(kind: Omit<KindInfo, "resource">, custom?: Shape): Shape {
  const builtin = SHAPES[`${apiVersionOf(kind)}/${kind.kind}`];
  return builtin ?? { fields: { ...custom?.fields, metadata: "meta.v1.ObjectMeta" } };
}

/**
 * Writes `patch` over `target`. Null removes a field. A keyed list merges the items that pair and
 * gains the others, a set gains what it lacks, and any other list is replaced. An error changes nothing.
 */
export function merge(target: JsonObject, patch: JsonObject, shape: Shape): void {
  // On nothing first, which finds every missing key.
  fields({}, patch, shape);
  fields(target, patch, shape);
}

function merged(target: Json | undefined, patch: Json, shaped: Shaped): Json | undefined {
  const shape = (typeof shaped === "string" ? SHAPES[shaped] : shaped) ?? {};
  if (Array.isArray(patch)) {
    const items = Array.isArray(target) ? target : [];
    if (shape.keys) return keyed(items, patch, shape.keys, shape.items);
    return shape.set ? united(items, patch) : structuredClone(patch);
  }
  if (!isObject(patch)) return patch;
  if ((patch as object) instanceof Date) return patch;
  if (isObject(target)) return fields(target, patch, shape);
  // A patch that only removes fields makes no empty parents for them.
  const made = fields({}, patch, shape);
  return Object.keys(made).length > 0 || Object.keys(patch).length === 0 ? made : undefined;
}

function fields(target: JsonObject, patch: JsonObject, shape: Shape): JsonObject {
  for (const [name, value] of Object.entries<Json | undefined>(patch)) {
    if (value === null) delete target[name];
    if (value == null) continue;
    const result = merged(field(target, name), value, field(shape.fields, name) ?? shape.values);
    if (result !== undefined) setField(target, name, result);
  }
  return target;
}

/** Some lists may repeat a key, as `env` does. Every repeat is merged, or the last could undo it. */
function keyed(target: Json[], patch: Json[], keys: MergeKey[], shape: Shaped): Json[] {
  const written = (item: Json, key: MergeKey): Json | undefined =>
    (isObject(item) ? field(item, key.name) : undefined) ?? undefined;
  const keyOf = (item: Json): string =>
    stringifyExact(keys.map((key) => written(item, key) ?? key.default));
  const paired = new Map<string, Json[]>();
  for (const item of target) {
    if (!paired.get(keyOf(item))?.push(item)) paired.set(keyOf(item), [item]);
  }
  for (const item of patch) {
    const absent = keys.filter((key) => written(item, key) === undefined);
    const missing = absent.find((key) => key.required || absent.length === keys.length);
    if (missing) throw new Error(`an item of a list to merge lacks its key "${missing.name}"`);
    const made = {};
    if (!paired.has(keyOf(item))) {
      paired.set(keyOf(item), [made]);
      target.push(made);
    }
    for (const present of paired.get(keyOf(item)) ?? []) merged(present, item, shape);
  }
  return target;
}

function united(target: Json[], patch: Json[]): Json[] {
  const present = new Set(target.map(stringifyExact));
  for (const item of patch) {
    if (!present.has(stringifyExact(item))) target.push(structuredClone(item));
    present.add(stringifyExact(item));
  }
  return target;
}
