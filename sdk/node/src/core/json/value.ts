import type { JsonText } from "../messages.js";

/** A `bigint` stands for an integer that a number cannot hold. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** A value that is still text. It stands only in originals: every copy has the value itself. */
export class Unparsed {
  constructor(private readonly text: string) {}

  toJSON(): Json {
    return JSON.parse(this.text) as Json;
  }
}

export function decode(json: JsonText): string {
  if (typeof json === "string") return json;
  return Buffer.from(json.buffer, json.byteOffset, json.byteLength).toString();
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a field, and never what every object inherits, such as `constructor`. */
export function field<T>(object: Record<string, T> | null | undefined, key: string): T | undefined {
  return object != null && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a field, even one named `__proto__`. */
export function setField<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== "__proto__") object[key] = value;
  else {
    const open = { writable: true, enumerable: true, configurable: true };
    Object.defineProperty(object, key, { ...open, value });
  }
}

/** A deep copy, with every integer as a number. `origins` learns what each part was copied from. */
export function copy(value: Json, origins?: WeakMap<object, Json>): Json {
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Unparsed) return value.toJSON();
  let made: Json[] | JsonObject = {};
  if (Array.isArray(value)) made = value.map((item) => copy(item, origins));
  else for (const key of Object.keys(value)) setField(made, key, copy(value[key] ?? null, origins));
  origins?.set(made, value);
  return made;
}

export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => equal(item, b[index]));
  }
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], field(b, key)));
}
