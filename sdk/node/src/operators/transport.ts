// The calls of `postern.v1.Operator`, as plain data.

import type { TraceContext } from "../core/index.js";

export interface Subject {
  binding: string;
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
  generation: number;
}

export interface WantedCondition {
  type: string;
  status: string;
  reason: string;
  message: string;
}

export interface RecordedEvent {
  warning: boolean;
  reason: string;
  message: string;
}

interface Write {
  subject: Subject;
  trace: TraceContext;
}

/** Objects and patches are JSON. */
export interface OperatorTransport {
  applyChildren(request: Write & { children: string[] }): Promise<string[]>;
  updateStatus(request: Write & { status: string; conditions: WantedCondition[] }): Promise<void>;
  recordEvent(request: Write & RecordedEvent): Promise<void>;
}

/** Why an operator's write failed. */
export class WriteError extends Error {
  override readonly name = "WriteError";

  constructor(
    /** `conflict`: a child's name is taken. `gone`: the object that was delivered is. */
    readonly code: "conflict" | "gone" | "refused" | "unavailable",
    message: string,
  ) {
    super(message);
  }
}

/** Throw it where trying again would not help. The next change to the object is still delivered. */
export class PermanentError extends Error {
  override readonly name = "PermanentError";
}
