// What passes between the main thread, which runs callbacks, and the server's thread.

import type * as core from "../core/index.js";
import type { Config } from "./config.js";

export interface ServerSetup {
  config: Config;
  description: core.Description;
  /** A counter that the main thread raises whenever it is free. */
  pulse: Int32Array;
  /** False under a debugger, whose pauses would look like spinning. */
  mayInterrupt: boolean;
}

export type Task =
  | { method: "mutate" | "validate"; request: core.AdmitRequest }
  | { method: "handle"; request: core.HandleRequest }
  | { method: "finalize"; request: core.FinalizeRequest }
  | { method: "run"; request: core.RunRequest };

export type Call = Task & { id: number; deadline: number; trace: core.TraceContext };

export type ToMain =
  | { type: "listening"; address: string }
  | { type: "failed"; cause: string }
  | { type: "call"; call: Call }
  | { type: "drained" };

export type ToServer =
  | { type: "outcome"; id: number; index: number; outcome: core.Outcome }
  | { type: "answer"; id: number; answer: core.Outcome[] | core.Handled }
  | { type: "stray" }
  | { type: "drain" };

export const PULSE_MS = 100;

/** The key, for `Symbol.for`, of the function that the main thread runs as it is interrupted. */
export const ON_INTERRUPT = "postern.onInterrupt";
