// Pairs the items of a list for which no schema gives keys.

import { field, isObject, type Json } from "../core/index.js";
import { stringifyExact } from "../core/json/exact.js";
import type { Place } from "./shape.js";
import { CONVENTIONS } from "./table.js";

/**
 * For each item of `patch`, the present items to merge it into: none if it is already there, and
 * undefined if it is new. It pairs by its list's keys, else by `name`, else by all that it holds.
 */
export function pair(present: Json[], patch: Json[], place: Place): (Json[] | undefined)[] {
  const ofBuiltin = place.builtin ? field(CONVENTIONS.builtinKeys, place.name) : undefined;
  const keys = ofBuiltin ?? field(CONVENTIONS.keys, place.name) ?? [];
  const partners = new Map<string, Json[]>();
  for (const item of present) {
    for (const identity of [...identities(item, keys), whole(item)]) {
      if (!partners.get(identity)?.push(item)) partners.set(identity, [item]);
    }
  }
  const own = patch.map((item) => identities(item, keys)[0]);
  const counts = new Map<string | undefined, number>();
  for (const identity of own) counts.set(identity, (counts.get(identity) ?? 0) + 1);
  // Items of the patch that may share an identity would overwrite each other.
  const isUnique = (identity: string): boolean => !place.repeated && counts.get(identity) === 1;
  const isPaired = (item: Json): boolean => identities(item, keys).some(isUnique);
  return patch.map((item, index) => {
    const identity = own[index];
    if (identity !== undefined && isUnique(identity)) return partners.get(identity);
    if (partners.has(whole(item))) return [];
    // A custom kind's defaults are not known. Without this, each update would add a copy.
    const isHeld =
      !place.builtin && isObject(item) && present.some((it) => holds(it, item) && !isPaired(it));
    return isHeld ? [] : undefined;
  });
}

/** Those that an item has, the best first. */
function identities(item: Json, keys: string[]): string[] {
  const bare = essence(item);
  const step = (value: Json, name: string): Json =>
    (isObject(value) ? field(value, name) : null) ?? null;
  return [keys, ["name"]].flatMap((paths) => {
    const values = paths.map((path) => path.split(".").reduce(step, bare));
    return values.some((value) => value !== null) ? [stringifyExact([paths, values])] : [];
  });
}

/** Equal for items that the API server would store alike. */
export function whole(item: Json): string {
  return stringifyExact([essence(item)]);
}

/** With its keys sorted, and without the fields that the API server drops or fills in. */
function essence(value: Json): Json {
  if (Array.isArray(value)) return value.map(essence);
  if (!isObject(value)) return value;
  if ((value as object) instanceof Date) return value;
  const isImplied = (name: string, it: Json): boolean =>
    it === "" ||
    it === false ||
    (Array.isArray(it) && it.length === 0) ||
    it === field(CONVENTIONS.defaults, name);
  const members = Object.keys(value)
    .sort()
    .flatMap((name): [string, Json][] => {
      const it = value[name];
      return it == null || isImplied(name, it) ? [] : [[name, essence(it)]];
    });
  return Object.fromEntries(members);
}

/** Whether `present` is `wanted`, but for more fields at any depth. */
function holds(present: Json | undefined, wanted: Json | undefined): boolean {
  if (Array.isArray(present) && Array.isArray(wanted)) {
    return present.length === wanted.length && wanted.every((it, at) => holds(present[at], it));
  }
  if (!isObject(present) || !isObject(wanted)) return (present ?? null) === (wanted ?? null);
  return Object.entries(wanted).every(([name, it]) => holds(field(present, name), it));
}
