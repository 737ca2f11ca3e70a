import type { Log } from "../host.js";
import { Pending } from "../pending.js";
import { LocalCopy } from "./copy.js";
import type { StoreTransport } from "./transport.js";

/** A capability's way to the store. It keeps this process's writes to each key in order. */
export class StoreLink {
  readonly copy: LocalCopy;
  readonly writes = new Pending();
  /** For each key, the last writes begun, and what they wait for. Only additions go together. */
  readonly #turns = new Map<string, { adds: boolean; after: unknown; writes: Set<unknown> }>();
  #cleared: unknown;

  constructor(
    readonly capability: string,
    readonly transport: StoreTransport,
    readonly log: Log,
  ) {
    this.copy = new LocalCopy(capability, transport, log);
  }

  inTurn<T>(key: string, adds: boolean, write: () => Promise<T>): Promise<T> {
    const last = this.#turns.get(key);
    const after = (): unknown => (last ? Promise.all(last.writes) : this.#cleared);
    const turn = adds && last?.adds ? last : { adds, after: after(), writes: new Set() };
    const result = Promise.resolve(turn.after).then(write);
    const forget = (): void => {
      turn.writes.delete(ended);
      if (turn.writes.size === 0 && this.#turns.get(key) === turn) this.#turns.delete(key);
    };
    const ended: Promise<void> = result.then(forget, forget);
    turn.writes.add(ended);
    this.#turns.set(key, turn);
    this.writes.add(ended);
    return result;
  }

  /** Makes a write after all earlier ones, and before all later ones. */
  alone<T>(write: () => Promise<T>): Promise<T> {
    const result = this.writes.soFar().then(write);
    this.#cleared = result.catch(() => undefined);
    this.#turns.clear();
    this.writes.add(result);
    return result;
  }
}
