// What the watcher delivers: objects, and runs of a schedule.

import type { Delivery, Handled, RunRequest, Scope } from "../core/index.js";
import type { AnyObject } from "../kinds/types.js";
import { Context, type Surroundings } from "./context.js";

/** News of a `T`, which may come more than once. */
export class Event<T = AnyObject> extends Context {
  /** After a deletion, its last known state. */
  readonly object: T;
  /** An object that exists when the watch starts is a creation, and one to finalize a deletion. */
  readonly operation: "CREATE" | "UPDATE" | "DELETE";
  /** How many times in a row this binding has failed on this object. */
  readonly failures: number;

  constructor(delivery: Delivery, scope: Scope, surroundings: Surroundings) {
    super(scope, surroundings);
    this.object = delivery.object as T;
    this.operation = delivery.operation.slice("OPERATION_".length) as Event["operation"];
    this.failures = delivery.failures;
  }
}

/** One run of a schedule. */
export class Run extends Context {
  readonly due: Date;
  /** Counts the schedule's runs, from 1. */
  readonly number: number;

  constructor(run: RunRequest, scope: Scope, surroundings: Surroundings) {
    super(scope, surroundings);
    this.due = new Date(run.due);
    this.number = run.number;
  }
}

/** Asks for another call. */
export class Again {
  constructor(readonly afterMs: number) {}
}

/** Return it to run again after this long, unless the object changes first. A finalizer stays. */
export function againAfter(ms: number): Again {
  // To the protocol, zero means never.
  const wait = Math.max(1, Math.ceil(ms));
  if (Number.isSafeInteger(wait)) return new Again(wait);
  throw new TypeError(`againAfter takes a number of milliseconds, not ${String(ms)}`);
}

export function handledOf(returned: unknown): Handled {
  return { done: returned instanceof Again ? { againAfterMillis: returned.afterMs } : {} };
}
