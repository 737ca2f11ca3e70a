// An object on its way through mutations. Callbacks get copies in which every integer is a number,
// and one that was rounded for them gets its digits back, wherever they have moved it.

import { mayRound, parseExact, stringifyExact } from "./exact.js";
import { lazyCopy, peek } from "./lazy.js";
import { diff } from "./patch.js";
import { copy, field, isObject, setField, Unparsed, type Json, type JsonObject } from "./value.js";

const DEEPEST = 256;

export class Draft {
  /** The exact integers that the object holds, by the number that each rounds to. */
  #rounded?: Map<number, bigint>;
  readonly #origins?: WeakMap<object, Json>;
  #isLenient = false;

  /** `hasBigInts` may be true of an object that has none. */
  constructor(
    readonly exact: Json,
    private readonly hasBigInts: boolean,
  ) {
    if (hasBigInts) this.#origins = new WeakMap();
  }

  static parse(text: string): Draft {
    return new Draft(parseExact(text), mayRound(text));
  }

  copy(eager = false): JsonObject {
    const { exact } = this;
    if (!eager && !this.hasBigInts && isObject(exact)) return lazyCopy(exact);
    return copy(exact ?? {}, this.#origins) as JsonObject;
  }

  /** The patch to `edited` and the draft after it, unless nothing has changed. See `Answer.lenient`. */
  change(edited: unknown, lenient = false): { jsonPatch: string; next: Draft } | undefined {
    this.#isLenient = lenient;
    const after = this.#settle(edited, this.exact, 0);
    if (!isObject(after)) throw new Error("it replaced the object with what is not an object");
    const patch = diff(this.exact, after);
    if (patch.length === 0) return undefined;
    const jsonPatch = stringifyExact(patch);
    return { jsonPatch, next: new Draft(after, this.hasBigInts || mayRound(jsonPatch)) };
  }

  /**
   * Turns a value into JSON as `JSON.stringify` would. `former` is what stood in its place, and is
   * itself the result if the two are equal, so that the patch looks only at what has changed.
   */
  #settle(value: unknown, former: Json | undefined, depth: number): Json | undefined {
    if (isUntouched(value, former)) return former;
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "bigint":
        return Number.isSafeInteger(Number(value)) ? Number(value) : value;
      case "number":
        return this.#number(value, former);
      case "object":
        return value && this.#composite(value, this.#origins?.get(value) ?? former, depth + 1);
      default:
        return undefined;
    }
  }

  #number(value: number, former: Json | undefined): Json {
    if (!Number.isFinite(value)) {
      if (this.#isLenient) return null;
      throw new Error(`the object holds ${String(value)}, not JSON`);
    }
    if (!this.hasBigInts || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (typeof former === "bigint" && Number(former) === value) return former;
    return (this.#rounded ??= bigIntsOf(this.exact, new Map())).get(value) ?? value;
  }

  #composite(value: object, former: Json | undefined, depth: number): Json | undefined {
    if (depth > DEEPEST) {
      throw new Error(`the object holds itself, or nests deeper than ${String(DEEPEST)} levels`);
    }
    if (Array.isArray(value)) return this.#items(value, former, depth);
    const fields = value as Record<string, unknown>;
    if (typeof fields.toJSON === "function") {
      return this.#settle((value as { toJSON(): unknown }).toJSON(), former, depth);
    }
    const isOpaque = value instanceof Map || value instanceof Set || value instanceof Promise;
    if (isOpaque && !this.#isLenient) {
      throw new Error(`the object holds a ${value.constructor.name}, not JSON`);
    }
    const isPlain = isObject(former) && !(former instanceof Unparsed);
    return this.#fields(fields, isPlain ? former : undefined, depth);
  }

  #items(items: unknown[], former: Json | undefined, depth: number): Json[] {
    const before = Array.isArray(former) ? former : [];
    const formers = this.hasBigInts ? pair(before, items) : before;
    return Array.from(items, (item, index) => this.#settle(item, formers[index], depth) ?? null);
  }

  #fields(fields: Record<string, unknown>, former: JsonObject | undefined, depth: number): Json {
    const made: JsonObject = {};
    for (const key of Object.keys(fields)) {
      const settled = this.#settle(peek(fields, key), field(former, key), depth);
      if (settled !== undefined) setField(made, key, settled);
    }
    return made;
  }
}

/** Whether a copy is still as it was made. It is the bulk of a mutation's work, so it copies nothing. */
function isUntouched(value: unknown, former: Json | undefined): boolean {
  if (value === former) return true;
  if (typeof value !== "object" || typeof former !== "object" || !value || !former) return false;
  if (!Array.isArray(former)) return hasUntouchedFields(value as JsonObject, former);
  if (!Array.isArray(value) || value.length !== former.length) return false;
  for (let index = 0; index < former.length; index += 1) {
    if (!isUntouched(value[index], former[index])) return false;
  }
  return true;
}

function hasUntouchedFields(fields: JsonObject, former: JsonObject): boolean {
  if (Object.getPrototypeOf(fields) !== Object.prototype || former instanceof Unparsed)
    return false;
  const keys = Object.keys(former);
  let index = 0;
  for (const key in fields) {
    if (key !== keys[index++]) return false;
    const was = former[key];
    if (!isUntouched(typeof was === "object" ? peek(fields, key) : fields[key], was)) return false;
  }
  return index === keys.length;
}

function bigIntsOf(value: Json, found: Map<number, bigint>): Map<number, bigint> {
  if (typeof value === "bigint") found.set(Number(value), value);
  else if (typeof value === "object" && value !== null) {
    for (const part of Object.values(value)) bigIntsOf(part, found);
  }
  return found;
}

/** For each item, the former one that it most likely is: by equality, then name, then place. */
function pair(formers: Json[], items: unknown[]): (Json | undefined)[] {
  const found: (Json | undefined)[] = [];
  const free = new Map(formers.entries());
  const byName = (item: unknown): unknown => (isObject(item) ? item.name : undefined);
  for (const keyOf of [stringifyLoosely, byName, (_: unknown, place: number) => place]) {
    const places = new Map<unknown, number[]>();
    for (const [place, former] of [...free].reverse()) {
      const key = keyOf(copy(former), place);
      if (key !== undefined && !places.get(key)?.push(place)) places.set(key, [place]);
    }
    for (const [index, item] of items.entries()) {
      const place = index in found ? undefined : places.get(keyOf(item, index))?.pop();
      if (place === undefined) continue;
      found[index] = free.get(place);
      free.delete(place);
    }
  }
  return found;
}

function stringifyLoosely(item: unknown): string | undefined {
  try {
    return JSON.stringify(item);
  } catch {
    return undefined;
  }
}
