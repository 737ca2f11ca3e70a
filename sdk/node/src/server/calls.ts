// The calls that the main thread has yet to answer. Each gets an answer in time, even without it.

import type { Handled, Outcome, TraceContext } from "../core/index.js";
import { failed } from "../core/outcome.js";
import { at, inTimeFor } from "../core/runner.js";
import type { Mailbox } from "../process/mailbox.js";
import type { Call, Task, ToMain, ToServer } from "../process/threads.js";

const BLOCKED = failed("timed out: a callback kept the thread busy until the deadline");

interface Open {
  began: number;
  deadline: number;
  /** Of an admission call: those that are known so far, and how many are not. */
  outcomes: (Outcome | undefined)[];
  missing: number;
  timer?: NodeJS.Timeout;
  /** Absent once it is cancelled. */
  answer?: (answer: Outcome[] | Handled) => void;
}

export class Calls {
  readonly #open = new Map<number, Open>();
  #unsent: Call[] = [];
  #nextId = 0;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly send: (message: ToMain) => void,
  ) {}

  get count(): number {
    return this.#open.size;
  }

  /** Gives the call's id. `answer` is called later, and once. */
  make(task: Task, deadline: number, trace: TraceContext, answer: Open["answer"]): number {
    const id = (this.#nextId += 1);
    const outcomes = "ids" in task ? task.ids.map(() => undefined) : [];
    const open: Open = { began: Date.now(), deadline, outcomes, missing: outcomes.length, answer };
    const admits = "ids" in task;
    // After the engine's own time, and still before the caller's.
    open.timer = at(admits && open.missing === 0 ? 0 : (inTimeFor(deadline) + deadline) / 2, () => {
      this.readMail();
      if (admits) this.send({ type: "cancel", id });
      this.#end(id, admits ? open.outcomes.map((it) => it ?? BLOCKED) : BLOCKED);
    });
    this.#open.set(id, open);
    if (this.#unsent.push({ id, deadline, trace, task }) === 1) setImmediate(this.#flush);
    return id;
  }

  /** The call stays open until the main thread has heeded this, so that one that spins is stopped. */
  cancel(id: number): void {
    const open = this.#open.get(id);
    if (!open) return;
    open.answer = undefined;
    this.#flush();
    this.send({ type: "cancel", id });
  }

  receive(message: Extract<ToServer, { id: number }>): void {
    if (message.type === "outcome") this.#note(message.id, message.index, message.outcome);
    else this.#end(message.id, message.handled);
  }

  readMail(): void {
    this.mailbox.takeAll(this.#note);
  }

  /** Whether a call has used two thirds of its time, and lost a third to a thread that is stuck. */
  isRunningOut(stuckMs: number): boolean {
    return [...this.#open.values()].some(({ began, deadline }) => {
      const third = (deadline - began) / 3;
      return stuckMs >= third && Date.now() >= began + 2 * third;
    });
  }

  /** What arrives in one turn of the event loop goes in one message. */
  readonly #flush = (): void => {
    if (this.#unsent.length > 0) this.send({ type: "calls", calls: this.#unsent });
    this.#unsent = [];
  };

  readonly #note = (id: number, index: number, outcome: Outcome): void => {
    const open = this.#open.get(id);
    if (!open) return;
    open.outcomes[index] = outcome;
    if ((open.missing -= 1) === 0) this.#end(id, open.outcomes as Outcome[]);
  };

  #end(id: number, answer: Outcome[] | Handled): void {
    const open = this.#open.get(id);
    this.#open.delete(id);
    clearTimeout(open?.timer);
    open?.answer?.(answer);
  }
}
