// What the engine asks of the process around it.

import type { Outcome, TraceContext } from "./messages.js";
import type { Launch } from "./runner.js";
import type { StoreTransport } from "./store/transport.js";

export type Level = "error" | "warn" | "info" | "debug";
export type Log = (level: Level, message: string, fields?: Record<string, unknown>) => void;

export interface Span {
  /** What the callback gets as its trace. */
  context: TraceContext;
  end(verdict: string): void;
}

/** Starts the span "ACTION ID", such as `validate pods/no-host-network`. */
export type Tracer = (action: string, id: string, parent: TraceContext) => Span;

export interface EngineOptions {
  /** Names the build. It is hashed with the description into the revision. */
  salt?: string;
  /** Without one, every use of a store fails, and says why. */
  store?: StoreTransport;
  /** Without one, callbacks get the call's own trace context. */
  tracer?: Tracer;
  log?: Log;
  /** The calls of one callback that run at once. The default is 128. */
  concurrency?: number;
  /** The default begins each callback at once. */
  launch?: Launch;
}

export interface CallOptions {
  /** When the caller stops waiting, on the clock of `Date.now()`. The engine answers before it. */
  deadline?: number;
  trace?: TraceContext;
  /** Learns each outcome as soon as it is known. */
  onOutcome?: (index: number, outcome: Outcome) => void;
  /** Learns how to cancel an admission call: what runs is aborted, and nothing more begins. */
  onCancellable?: (cancel: () => void) => void;
}
