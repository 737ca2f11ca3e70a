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

  constructor(original: object) {
    this.#original = original;
  }

  get(): unknown {
    const original = this.#original;
    if (!original) return this.#value;
    if (isPeeking) return original;
    this.set(copyOf(original));
    return this.#value;
  }

  set(value: unknown): void {
    this.#original = undefined;
    this.#value = value;
  }
}

type Holder = Record<typeof DEFERRED, Deferred[]>;

let isPeeking = false;

/** A deep copy of a value that holds no `bigint`, and that nothing will change. */
export function lazyCopy<T extends object>(value: T): T {
  return (Array.isArray(value) ? copyItems(value) : copyFields(value as JsonObject)) as T;
}

/** While `work` runs, a field that was never used gives its original, which must only be read. */
export function peeking<T>(work: () => T): T {
  try {
    isPeeking = true;
    return work();
  } finally {
    stopPeeking();
  }
}

/** Also for after an interrupt, which runs no `finally` block. */
export function stopPeeking(): void {
  isPeeking = false;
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
      const place = deferred.push(new Deferred(part)) - 1;
      Object.defineProperty(made, key, (ACCESSORS[place] ??= accessorOf(place)));
    }
  }
  Object.defineProperty(made, DEFERRED, { value: deferred });
  return Object.defineProperty(made, inspect.custom, SHOWN_WHOLE);
}

/** All objects share these. An accessor of an object's own would keep it from being freed young. */
function accessorOf(place: number): PropertyDescriptor {
  return {
    enumerable: true,
    configurable: true,
    get(this: Holder) {
      return this[DEFERRED][place]?.get();
    },
    set(this: Holder, value: unknown) {
      if (Object.isFrozen(this)) throw new TypeError("Cannot assign to a field of a frozen object");
      this[DEFERRED][place]?.set(value);
    },
  };
}
