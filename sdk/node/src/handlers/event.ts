// What the watcher delivers: objects, and runs of a schedule.

import type { Delivery, Handled, RunRequest, Scope } from "../core/index.js";
import type { AnyObject, Condition, Overlay } from "../kinds/types.js";
import type { Writes } from "../operators/writes.js";
import { Context, type Surroundings } from "./context.js";

type StatusOf<T> = "status" extends keyof T ? NonNullable<T["status"]> : Record<string, unknown>;

export type NewCondition = Pick<Condition, "type" | "message"> & {
  status: Condition["status"] | boolean;
  /** One word in CamelCase. */
  reason: string;
};

const STATUSES = new Map<unknown, string>([
  [true, "True"],
  [false, "False"],
  ...["True", "False", "Unknown"].map((it) => [it, it] as const),
]);

/** News of a `T`, which may come more than once. */
export class Event<T = AnyObject> extends Context {
  /** After a deletion, its last known state. */
  readonly object: T;
  /** Before an update. Absent if the object itself has not changed, or if that state was not seen. */
  readonly oldObject?: T;
  /** An object that exists when the watch starts is a creation, and one to finalize a deletion. */
  readonly operation: "CREATE" | "UPDATE" | "DELETE";
  /** How many times in a row this binding has failed on this object. */
  readonly failures: number;
  readonly #writes: Writes;

  constructor(delivery: Delivery, scope: Scope, surroundings: Surroundings, writes: Writes) {
    super(scope, surroundings);
    this.#writes = writes;
    this.oldObject = delivery.oldObject as T | undefined;
    this.object = delivery.object as T;
    this.operation = delivery.operation.slice("OPERATION_".length) as Event["operation"];
    this.failures = delivery.failures;
  }

  /**
   * Makes these the object's only children: applies them, and deletes those that it applied before
   * and now leaves out. Gives them back with their status. It needs `owns`.
   */
  readonly applyChildren = (children: object[]): Promise<AnyObject[]> =>
    this.#writes.applyChildren(children);

  /** Merges fields into the status, where null removes one. It needs `writesStatus`. */
  readonly updateStatus = (status: Overlay<StatusOf<T>>): Promise<void> =>
    this.#writes.updateStatus(status, []);

  /** Sets one of `status.conditions`, with its time and generation. It needs `writesStatus`. */
  readonly setCondition = async (condition: NewCondition): Promise<void> => {
    const { type, reason, message = "" } = condition;
    const status = STATUSES.get(condition.status);
    if (!type || !status || !reason) {
      throw new TypeError(
        "a condition needs a type, a reason, and the status True, False or Unknown",
      );
    }
    await this.#writes.updateStatus(undefined, [{ type, status, reason, message }]);
  };

  /** Records a Kubernetes Event on the object. `reason` is one word in CamelCase. */
  readonly recordEvent = (reason: string, message = "", { warning = false } = {}): Promise<void> =>
    this.#writes.recordEvent({ reason, message, warning });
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
