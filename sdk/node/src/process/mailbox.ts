// Outcomes on their way to the server's thread, in shared memory. That costs less than a message
// for each, and those that are known can still be read while a callback blocks the main thread.

import type { Outcome } from "../core/index.js";

const SLOTS = 1024;
const SLOT_BYTES = 512;
/** A slot begins with the call's id, the binding's index and the length of the outcome's JSON. */
const [INDEX, LENGTH, TEXT] = [8, 12, 16];
const [WRITTEN, READ] = [0, 1];
const MOST_BYTES_PER_CHARACTER = 3;
const ALLOWED: Outcome = { allow: {} };

/** Whether it is consent and nothing more, as nearly all are. */
export function isPlainConsent({ allow, warnings, auditAnnotations }: Outcome): boolean {
  return allow !== undefined && !warnings?.length && !auditAnnotations;
}

/** A ring with one writer and one reader. */
export class Mailbox {
  readonly #slots: Buffer;
  readonly #places: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(SLOTS * SLOT_BYTES + 8)) {
    this.#slots = Buffer.from(memory);
    this.#places = new Int32Array(memory, SLOTS * SLOT_BYTES);
  }

  /** False if it is too long, or if the ring is full. */
  put(id: number, index: number, outcome: Outcome): boolean {
    const place = Atomics.load(this.#places, WRITTEN);
    const next = (place + 1) % SLOTS;
    if (next === Atomics.load(this.#places, READ)) return false;
    const [slots, start, room] = [this.#slots, place * SLOT_BYTES, SLOT_BYTES - TEXT];
    const length = isPlainConsent(outcome)
      ? 0
      : slots.write(JSON.stringify(outcome), start + TEXT, room);
    if (length >= room - MOST_BYTES_PER_CHARACTER) return false;
    slots.writeDoubleLE(id, start);
    slots.writeUInt32LE(index, start + INDEX);
    slots.writeUInt32LE(length, start + LENGTH);
    Atomics.store(this.#places, WRITTEN, next);
    return true;
  }

  takeAll(receive: (id: number, index: number, outcome: Outcome) => void): void {
    const [slots, end] = [this.#slots, Atomics.load(this.#places, WRITTEN)];
    for (let place = Atomics.load(this.#places, READ); place !== end; place = (place + 1) % SLOTS) {
      const start = place * SLOT_BYTES;
      const length = slots.readUInt32LE(start + LENGTH);
      const text = length && slots.toString("utf8", start + TEXT, start + TEXT + length);
      const outcome = text ? (JSON.parse(text) as Outcome) : ALLOWED;
      receive(slots.readDoubleLE(start), slots.readUInt32LE(start + INDEX), outcome);
    }
    Atomics.store(this.#places, READ, end);
  }
}
