// The main thread's side of stopping a callback that spins. See server/watchdog.ts.

import { MessageChannel } from "node:worker_threads";

import { textOf, type Log } from "../core/index.js";
import type { Job, Launch } from "../core/runner.js";
import { ON_INTERRUPT, PULSE_MS } from "./threads.js";

const INTERRUPTED = "timed out: it kept the thread busy, and was stopped";
/** After this long, timers, sockets and cancellations get their turn. */
const LONGEST_TURN_MS = 5;

/** What passes through Node's handling of uncaught errors at an interrupt. */
export class Interruption extends Error {}

/**
 * Begins callbacks from a queue that outlives an interrupt, which drops the rest of the turn of the
 * event loop. A callback that goes on by a promise ends its turn, so that no other can take that along.
 */
export class Turns {
  readonly #channel = new MessageChannel();
  readonly #jobs: Job[] = [];
  readonly #idleWork: (() => void)[] = [];
  #running?: Job;
  #isDue = false;

  constructor(
    private readonly pulse: Int32Array,
    private readonly log: Log,
  ) {
    setInterval(() => this.#beat(), PULSE_MS);
    this.#channel.port1.on("message", () => this.#takeTurn());
    Object.assign(globalThis, { [Symbol.for(ON_INTERRUPT)]: () => this.#onInterrupt() });
  }

  readonly launch: Launch = (job) => {
    this.#jobs.push(job);
    this.#wake();
  };

  /**
   * Begins calls, one at a time, so that few objects are alive for the collector to move. It may take
   * a turn at once, so its caller must have nothing left to do in this one.
   */
  begin(calls: (() => void)[]): void {
    for (const call of calls) this.#idleWork.push(call);
    if (this.#isDue) return;
    this.#isDue = true;
    this.#takeTurn();
  }

  #beat(): void {
    Atomics.add(this.pulse, 0, 1);
  }

  #wake(): void {
    if (!this.#isDue) this.#channel.port2.postMessage(null);
    this.#isDue = true;
  }

  #takeTurn(): void {
    const end = Date.now() + LONGEST_TURN_MS;
    let goesOn = false;
    while (!goesOn && this.#hasWork) {
      this.#beat();
      this.#running = this.#jobs.shift();
      if (this.#running) goesOn = this.#running.begin();
      else this.#idleWork.shift()?.();
      this.#running = undefined;
      if (Date.now() < end) continue;
      // A port would take its next message before any other event.
      setImmediate(() => this.#resume());
      return;
    }
    this.#resume();
  }

  get #hasWork(): boolean {
    return this.#jobs.length + this.#idleWork.length > 0;
  }

  #resume(): void {
    this.#isDue = false;
    if (this.#hasWork) this.#wake();
  }

  #onInterrupt(): void {
    const interruption = new Interruption();
    const [stopped, at] = [this.#running, framesOf(interruption).slice(3)];
    this.#running = undefined;
    // Node must forget the callbacks under way, as after an uncaught error, or it aborts later.
    (process as unknown as { _fatalException(error: Error): void })._fatalException(interruption);
    this.#idleWork.unshift(() => {
      this.log("error", "stopped code that kept the thread busy", { at });
      stopped?.abandon(INTERRUPTED);
    });
    this.#resume();
  }
}

function framesOf(error: Error): string[] {
  return (error.stack ?? "").match(/(?<=^ {4}at ).*/gm) ?? [];
}

/** Logs the errors that no callback waits for. Ending the process would fail every other request. */
export function surviveStrayErrors(log: Log, count: () => void): void {
  const report = (message: string) => (thrown: unknown) => {
    if (thrown instanceof Interruption) return;
    const at = thrown instanceof Error ? framesOf(thrown) : [];
    log("error", message, { cause: textOf(thrown), at });
    count();
  };
  process.on("unhandledRejection", report("a promise was rejected, and nothing awaits it"));
  process.on("uncaughtException", report("an error was thrown, and nothing catches it"));
  // A log that cannot be written must not become an error to log.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
}
