// Stops code that spins on the main thread, which would otherwise fail every call from then on.

import { Session } from "node:inspector";

import { textOf, type Log } from "../core/index.js";
import { ON_INTERRUPT, PULSE_MS } from "../process/threads.js";

/** Anything shorter is a busy thread, not a stuck one. */
const LEAST_STUCK_MS = 500;

/** Interrupts once the main thread is stuck and a call `isRunningOut` of time for it. */
export function watchMainThread(
  pulse: Int32Array,
  isRunningOut: (stuckMs: number) => boolean,
  log: Log,
  count: () => void,
): void {
  // Ticks, not the clock: while the whole process stands still, nothing is stuck.
  let [last, ticks, isInterrupting] = [0, 0, false];
  const timer = setInterval(() => {
    const now = Atomics.load(pulse, 0);
    [last, ticks] = [now, now === last && !isInterrupting ? ticks + 1 : 0];
    const stuckMs = ticks * PULSE_MS;
    if (stuckMs < LEAST_STUCK_MS || !isRunningOut(stuckMs)) return;
    try {
      isInterrupting = true;
      interrupt(() => (isInterrupting = false));
      count();
    } catch (thrown) {
      log("warn", "cannot stop code that keeps the thread busy", { cause: textOf(thrown) });
      clearInterval(timer);
    }
  }, PULSE_MS);
}

/** The session is within the process. It opens no port. */
function interrupt(done: () => void): void {
  const session = new Session();
  session.connectToMainThread();
  session.post("Runtime.evaluate", { expression: `globalThis[Symbol.for("${ON_INTERRUPT}")]()` });
  session.post("Runtime.terminateExecution", () => {
    session.disconnect();
    done();
  });
}
