// The same merge as that of a rule in YAML.

import { field, isObject, setField, type Json, type JsonObject } from "../core/index.js";
import { stringifyExact } from "../core/json/exact.js";
import { apiVersionOf } from "./kind.js";
import type { KindInfo, MergeKey, Place, Shape } from "./shape.js";
import { CONVENTIONS, SHAPES } from "./table.js";
import { pair, whole } from "./unkeyed.js";

export function shapeOfKind(kind: Omit<KindInfo, "resource">, custom?: Shape): Shape {
  const name = `${apiVersionOf(kind)}/${kind.kind}`;
  return name in SHAPES
    ? { ref: name }
    : { ...custom, fields: { ...custom?.fields, metadata: { ref: "meta.v1.ObjectMeta" } } };
}

/**
 * Writes `patch` over `target`. Null removes a field. A list keeps its items, merges those that pair
 * and gains the others, unless it is one ordered value, as `args` is. An error changes nothing.
 */
export function merge(target: JsonObject, patch: JsonObject, shape: Shape): void {
  const root = enter({ shape: {}, name: "", builtin: false }, shape);
  // On nothing first, which finds every missing key.
  fields({}, patch, root);
  fields(target, patch, root);
}

function enter(outer: Place, shape: Shape = {}, name = outer.name): Place {
  if (shape.ref === undefined) return { ...outer, shape, name };
  return { ...outer, shape: SHAPES[shape.ref] ?? {}, name, builtin: true };
}

function merged(target: Json | undefined, patch: Json, place: Place): Json | undefined {
  if (Array.isArray(patch)) {
    const { keys, set, item: ofItems } = place.shape;
    const items = Array.isArray(target) ? target : [];
    if (keys) return keyed(items, patch, keys, enter(place, ofItems));
    if (set) return united(items, patch);
    if (items.length > 0 && CONVENTIONS.terms.includes(place.name)) {
      return items.flatMap((term) => narrowed(term, patch, enter(place, ofItems)));
    }
    const isOrdered =
      CONVENTIONS.ordered.includes(place.name) && !items.some(isObject) && !patch.some(isObject);
    return unkeyed(isOrdered ? [] : items, patch, enter(place, ofItems));
  }
  if (!isObject(patch)) return patch;
  if ((patch as object) instanceof Date) return patch;
  if (isObject(target)) return fields(target, patch, place);
  // A patch that only removes fields makes no empty parents for them.
  const made = fields({}, patch, place);
  return Object.keys(made).length > 0 || Object.keys(patch).length === 0 ? made : undefined;
}

function fields(target: JsonObject, patch: JsonObject, place: Place): JsonObject {
  const { shape } = place;
  const exclusive =
    shape.exclusive ??
    CONVENTIONS.alternatives.find((it) => it.in.includes(place.name))?.fields ??
    [];
  if (exclusive.some((name) => patch[name] != null)) {
    for (const name of exclusive) if (patch[name] == null) delete target[name];
  }
  for (const [name, value] of Object.entries<Json | undefined>(patch)) {
    if (value === null) delete target[name];
    if (value == null) continue;
    const inner = enter(place, field(shape.fields, name) ?? shape.others, name);
    const result = merged(field(target, name), value, inner);
    if (result !== undefined) setField(target, name, result);
  }
  return target;
}

function unkeyed(target: Json[], patch: Json[], place: Place): Json[] {
  const created = patch.map((item) => merged({}, item, place) ?? null);
  const partners = pair(target, created, place);
  for (const [index, item] of patch.entries()) {
    const paired = partners[index];
    if (paired) for (const present of paired) merged(present, item, place);
    else target.push(created[index] ?? null);
  }
  return target;
}

/** The terms that select what both `term` and one of `required` do. Appending would select more. */
function narrowed(term: Json, required: Json[], place: Place): Json[] {
  // An empty term selects nothing, and would select something if it gained a requirement.
  const selects = (it: Json): boolean => isObject(it) && whole(it) !== whole({});
  if (!selects(term)) return [term];
  const terms = required
    .filter(selects)
    .map((it) => merged(structuredClone(term), it, place) ?? null);
  return terms.length === 0 || terms.some((it) => whole(it) === whole(term)) ? [term] : terms;
}

/** Some lists may repeat a key, as `env` does. Every repeat is merged, or the last could undo it. */
function keyed(target: Json[], patch: Json[], keys: MergeKey[], place: Place): Json[] {
  const written = (item: Json, key: MergeKey): Json | undefined =>
    (isObject(item) ? field(item, key.name) : undefined) ?? undefined;
  const keyOf = (item: Json): string =>
    stringifyExact(keys.map((key) => written(item, key) ?? key.default));
  const paired = new Map<string, Json[]>();
  for (const item of target) {
    if (!paired.get(keyOf(item))?.push(item)) paired.set(keyOf(item), [item]);
  }
  const counts = new Map<string, number>();
  for (const key of patch.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  for (const item of patch) {
    const absent = keys.filter((key) => written(item, key) === undefined);
    const missing = absent.find((key) => key.required || absent.length === keys.length);
    if (missing) throw new Error(`an item of a list to merge lacks its key "${missing.name}"`);
    const made = {};
    if (!paired.has(keyOf(item))) {
      paired.set(keyOf(item), [made]);
      target.push(made);
    }
    const within = counts.get(keyOf(item)) === 1 ? place : { ...place, repeated: true };
    for (const present of paired.get(keyOf(item)) ?? []) merged(present, item, within);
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
