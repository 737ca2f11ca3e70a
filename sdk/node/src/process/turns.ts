// The main thread's side of stopping a callback that spins. See server/watchdog.ts.

import { MessageChannel } from "node:worker_threads";

import { textOf, type Log } from "../core/index.js";
import type { Launch } from "../core/runner.js";
import { ON_INTERRUPT, PULSE_MS } from "./threads.js";

const INTERRUPTED = "timed out: it kept the thread busy, and was stopped";

/** What passes through Node's handling of uncaught errors at an interrupt. */
export class Interruption extends Error {}

/**
 * Begins each callback in a turn of the event loop that is its own. An interrupt drops the rest of
 * the turn, and so takes nothing else with it.
 */
export function takeTurns(pulse: Int32Array, log: Log): Launch {
  const { port1, port2 } = new MessageChannel();
  const waiting: Parameters<Launch>[] = [];
  let abandonRunning: Parameters<Launch>[1] | undefined;
  const beat = (): unknown => Atomics.add(pulse, 0, 1);
  setInterval(beat, PULSE_MS);

  port1.on("message", () => {
    const [begin, abandon] = waiting.shift() ?? [];
    beat();
    abandonRunning = abandon;
    begin?.();
    abandonRunning = undefined;
  });
  const launch: Launch = (...job) => {
    waiting.push(job);
    port2.postMessage(null);
  };

  const onInterrupt = (): void => {
    const interruption = new Interruption();
    const [abandon, at] = [abandonRunning, framesOf(interruption).slice(2)];
    abandonRunning = undefined;
    // Node must forget the callbacks under way, as after an uncaught error, or it aborts later.
    (process as unknown as { _fatalException(error: Error): void })._fatalException(interruption);
    const report = (): void => {
      log("error", "stopped code that kept the thread busy", { at });
      abandon?.(INTERRUPTED);
    };
    launch(report, () => undefined);
  };
  Object.assign(globalThis, { [Symbol.for(ON_INTERRUPT)]: onInterrupt });
  return launch;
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
