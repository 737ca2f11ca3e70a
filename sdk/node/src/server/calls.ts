// The calls that the main thread has yet to answer. Each gets an answer in time, even without it.

import type { Handled, Outcome, TraceContext } from "../core/index.js";
import { failed } from "../core/outcome.js";
import { at, inTimeFor } from "../core/runner.js";
import type { Task, ToMain, ToServer } from "../process/threads.js";

const BLOCKED = "timed out: a callback kept the thread busy until the deadline";

interface Open {
  began: number;
  deadline: number;
  /** Those that are known so far. */
  outcomes: Outcome[];
  end(answer: Outcome[] | Handled): void;
}

export class Calls {
  readonly #open = new Map<number, Open>();
  #nextId = 0;

  constructor(private readonly send: (message: ToMain) => void) {}

  get count(): number {
    return this.#open.size;
  }

  make(task: Task, deadline: number, trace: TraceContext): Promise<Outcome[] | Handled> {
    const id = (this.#nextId += 1);
    const bindings = "bindings" in task.request ? task.request.bindings : undefined;
    return new Promise((resolve) => {
      const outcomes: Outcome[] = [];
      const end: Open["end"] = (answer) => {
        clearTimeout(timer);
        this.#open.delete(id);
        resolve(answer);
      };
      // After the engine's own time, and still before the caller's.
      const timer = at((inTimeFor(deadline) + deadline) / 2, () => {
        end(bindings?.map((_, index) => outcomes[index] ?? failed(BLOCKED)) ?? failed(BLOCKED));
      });
      this.#open.set(id, { began: Date.now(), deadline, outcomes, end });
      this.send({ type: "call", call: { ...task, id, deadline, trace } });
    });
  }

  receive(message: Extract<ToServer, { id: number }>): void {
    const call = this.#open.get(message.id);
    if (message.type === "answer") call?.end(message.answer);
    else if (call) call.outcomes[message.index] = message.outcome;
  }

  /** Whether a call has used two thirds of its time, and lost a third to a thread that is stuck. */
  isRunningOut(stuckMs: number): boolean {
    return [...this.#open.values()].some(({ began, deadline }) => {
      const third = (deadline - began) / 3;
      return stuckMs >= third && Date.now() >= began + 2 * third;
    });
  }
}
