// Copies that cost only as much as is read. A heavy field is an accessor, which copies on its first
// use. Unlike a Proxy, such an object is still plain to `structuredClone` and the like.

import { inspect } from "node:util";

import { setField, Unparsed, type JsonObject } from "./value.js";

/** A shorter list takes less time to copy than to put off. */
const LONG_LIST = 8;
const MOST_DEFERRED = 16;
const DEFERRED = Symbol("deferred");
const ACCESSORS: PropertyDescriptor[] = [];
const SHOWN_WHOLE: PropertyDescriptor = {
  configurable: true,
  value(this: object) {
    return { ...this };
  },
};

/** The original is private, so that code which walks every key cannot reach and change it. */
class Deferred {
  #original?: object;
  #value: unknown;

  constructor(
    readonly key: string,
    original: object,
  ) {
    this.#original = original;
  }

  get(holder: object): unknown {
    const original = this.#original;
    if (!original) return this.#value;
    if (holder === peekedHolder && this.key === peekedKey) return original;
    this.set(copyOf(original));
    return this.#value;
  }

  set(value: unknown): void {
    this.#original = undefined;
    this.#value = value;
  }
}

/** A function, since a deep Proxy around the holder would wrap a list. */
type Holder = Record<typeof DEFERRED, (place: number) => Deferred | undefined>;

let peekedHolder: object | undefined;
let peekedKey = "";

/** A deep copy of a value that holds no `bigint`, and that nothing will change. */
export function lazyCopy<T extends object>(value: T): T {
  return (Array.isArray(value) ? copyItems(value) : copyFields(value as JsonObject)) as T;
}

/**
 * Reads a field. One that was never used gives its original, which must only be read. That holds for
 * this one read, so the user's getters and `toJSON` still get copies.
 */
export function peek(holder: Record<string, unknown>, key: string): unknown {
  peekedHolder = holder;
  peekedKey = key;
  const value = holder[key];
  peekedHolder = undefined;
  return value;
}

function copyOf(original: object): unknown {
  return original instanceof Unparsed ? original.toJSON() : lazyCopy(original);
}

function copyItems(items: unknown[]): unknown[] {
  const made = items.slice();
  for (let index = 0; index < made.length; index += 1) {
    const item = made[index];
    if (typeof item === "object" && item !== null) made[index] = lazyCopy(item);
  }
  return made;
}

function copyFields(fields: JsonObject): object {
  const made: Record<string, unknown> = { ...fields };
  for (const key in fields) {
    const part = fields[key];
    if (typeof part !== "object" || part === null) continue;
    if (!Object.prototype.hasOwnProperty.call(fields, key)) continue;
    if (isHeavy(part)) return copyDeferring(fields, made, key);
    made[key] = Array.isArray(part) ? copyItems(part) : copyFields(part);
  }
  return made;
}

function isHeavy(part: object): boolean {
  return Array.isArray(part) ? part.length >= LONG_LIST : part instanceof Unparsed;
}

/**
 * Makes a new object, as V8 slows one in which a field becomes an accessor. The fields of `begun` that
 * come before `first` are copies already.
 */
function copyDeferring(fields: JsonObject, begun: Record<string, unknown>, first: string): object {
  const made: Record<string, unknown> = {};
  const deferred: Deferred[] = [];
  let isDone = true;
  for (const key of Object.keys(fields)) {
    const part = begun[key];
    isDone &&= key !== first;
    if (isDone || typeof part !== "object" || part === null) setField(made, key, part);
    else if (!isHeavy(part) || deferred.length === MOST_DEFERRED) {
      setField(made, key, copyOf(part));
    } else {
      const place = deferred.push(new Deferred(key, part)) - 1;
      Object.defineProperty(made, key, (ACCESSORS[place] ??= accessorOf(place)));
    }
  }
  Object.defineProperty(made, DEFERRED, { value: (place: number) => deferred[place] });
  return Object.defineProperty(made, inspect.custom, SHOWN_WHOLE);
}

/** All objects share these. An accessor of an object's own would keep it from being freed young. */
function accessorOf(place: number): PropertyDescriptor {
  return {
    enumerable: true,
    configurable: true,
    get(this: Holder) {
      return this[DEFERRED](place)?.get(this);
    },
    set(this: Holder, value: unknown) {
      const deferred = this[DEFERRED](place);
      // `this` may only have inherited or copied the accessor, and must not write to its source.
      const plain = { value, writable: true, enumerable: true, configurable: true };
      if (!deferred || Reflect.defineProperty(this, deferred.key, plain)) return;
      if (Object.isFrozen(this)) throw new TypeError("Cannot assign to a field of a frozen object");
      deferred.set(value);
    },
  };
}
