// What passes between the main thread, which runs callbacks, and the server's thread.

import type * as core from "../core/index.js";
import type { Config } from "./config.js";

export interface ServerSetup {
  config: Config;
  description: core.Description;
  /** A counter that the main thread raises whenever it is free. */
  pulse: Int32Array;
  /** The memory of the `Mailbox`. */
  mail: SharedArrayBuffer;
  /** False under a debugger, whose pauses would look like spinning. */
  mayInterrupt: boolean;
}

/** It is flat, since each object in a message adds to the cost of passing it. */
export interface AdmissionTask {
  method: "mutate" | "validate";
  review: string;
  object: string;
  /** The bindings, and the indexes of those that have already run for this request. */
  ids: string[];
  reinvoked: number[];
}

export type Task =
  | AdmissionTask
  | { method: "handle"; request: core.HandleRequest }
  | { method: "finalize"; request: core.FinalizeRequest }
  | { method: "run"; request: core.RunRequest };

export type Call = { id: number; deadline: number; trace: core.TraceContext; task: Task };

export type ToMain =
  | { type: "listening"; address: string }
  | { type: "failed"; cause: string }
  | { type: "calls"; calls: Call[] }
  | { type: "cancel"; id: number }
  | { type: "drained" };

export type ToServer =
  | { type: "outcome"; id: number; index: number; outcome: core.Outcome }
  | { type: "handled"; id: number; handled: core.Handled }
  | { type: "mail" }
  | { type: "stray" }
  | { type: "drain" };

export const PULSE_MS = 100;

/** The key, for `Symbol.for`, of the function that the main thread runs as it is interrupted. */
export const ON_INTERRUPT = "postern.onInterrupt";
