// The main thread's side of the calls that the server's thread takes.

import type { CallOptions, Engine, Outcome } from "../core/index.js";
import type { Mailbox } from "./mailbox.js";
import type { AdmissionTask, Call, ToServer } from "./threads.js";
import type { Turns } from "./turns.js";

export class Answers {
  /** How to cancel each admission call that has not ended. */
  readonly #cancels = new Map<number, () => void>();
  #hasMail = false;

  constructor(
    private readonly engine: Engine,
    private readonly turns: Turns,
    private readonly mailbox: Mailbox,
    private readonly send: (message: ToServer) => void,
  ) {}

  take(calls: Call[]): void {
    this.turns.begin(calls.map((call) => this.#prepare(call)));
  }

  cancel(id: number): void {
    this.#cancels.get(id)?.();
  }

  #prepare(call: Call): () => void {
    const { id, deadline, trace, task } = call;
    if (!("review" in task)) {
      return () => {
        const answered = this.engine[task.method](task.request as never, { deadline, trace });
        void answered.then((handled) => this.send({ type: "handled", id, handled }));
      };
    }
    let isCancelled = false;
    this.#cancels.set(id, () => (isCancelled = true));
    return () => {
      this.#admit(call, task);
      if (isCancelled) this.cancel(id);
    };
  }

  #admit({ id, deadline, trace }: Call, task: AdmissionTask): void {
    const { method, review, object, ids, reinvoked } = task;
    const bindings = ids.map((id, index) => ({ id, reinvoked: reinvoked.includes(index) }));
    const options: CallOptions = {
      deadline,
      trace,
      onOutcome: (index, outcome) => this.#post(id, index, outcome),
      onCancellable: (cancel) => this.#cancels.set(id, cancel),
    };
    // Promises settle once the turn is over, so one message stands for all the calls of a turn.
    void this.engine[method]({ review, object, bindings }, options).then(() => {
      this.#cancels.delete(id);
      if (this.#hasMail) this.send({ type: "mail" });
      this.#hasMail = false;
    });
  }

  #post(id: number, index: number, outcome: Outcome): void {
    if (this.mailbox.put(id, index, outcome)) this.#hasMail = true;
    else this.send({ type: "outcome", id, index, outcome });
  }
}
