// What every call passes on its way to the main thread, whether it came alone or on a stream.

import { status } from "@grpc/grpc-js";

import { textOf, type Handled, type Outcome, type TraceContext } from "../core/index.js";
import type { ServerSetup, Task } from "../process/threads.js";
import type { Calls } from "./calls.js";
import type { Sent } from "./codec.js";
import type { Metrics } from "./metrics.js";

export class Refusal extends Error {
  constructor(
    readonly code: status,
    message: string,
  ) {
    super(message);
  }
}

export function statusOf(thrown: unknown): { code: status; details: string } {
  const code = thrown instanceof Refusal ? thrown.code : status.INTERNAL;
  return { code, details: textOf(thrown) };
}

/** Its methods throw a `Refusal`. */
export class Intake {
  constructor(
    private readonly setup: ServerSetup,
    readonly calls: Calls,
    private readonly metrics: Metrics,
  ) {}

  /** Gives the id by which to cancel it. */
  admit(
    { revision, reviewBytes, task }: Sent,
    deadline: number,
    trace: TraceContext,
    answer: (outcomes: Outcome[]) => void,
  ): number {
    const { config, description } = this.setup;
    if (reviewBytes > config.maxReviewBytes) {
      const limit = `the review is over ${String(config.maxReviewBytes)} bytes`;
      throw new Refusal(status.RESOURCE_EXHAUSTED, `${limit} (POSTERN_MAX_REVIEW_SIZE)`);
    }
    this.#accept(task, revision);
    const seconds = description.settings?.timeoutSeconds ?? Infinity;
    const end = deadline < Infinity ? deadline : Date.now() + seconds * 1000;
    return this.calls.make(task, end, trace, answer as (answer: unknown) => void);
  }

  deliver(task: Task, revision: string, deadline: number, trace: TraceContext): Promise<Handled> {
    this.#accept(task, revision);
    return new Promise((resolve) => {
      this.calls.make(task, deadline, trace, resolve as (answer: unknown) => void);
    });
  }

  #accept(task: Task, revision: string): void {
    if (revision !== this.setup.description.revision) {
      throw new Refusal(status.FAILED_PRECONDITION, "the revision is stale");
    }
    this.metrics.count("calls", task.method);
  }
}
