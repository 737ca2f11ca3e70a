// Answers the calls of `postern.v1.Evaluator` by running callbacks. Its caller checks the revision.

import { AdmissionCall } from "./admission.js";
import { describe, type Callback, type Definition, type DeliveringBinding } from "./definition.js";
import type { CallOptions, EngineOptions } from "./host.js";
import { decode, type JsonObject } from "./json/value.js";
import type * as message from "./messages.js";
import { failed, verdictOf } from "./outcome.js";
import { Pending } from "./pending.js";
import { inTimeFor } from "./runner.js";
import type { Store, StoreOptions } from "./store/store.js";
import { textOf } from "./thrown.js";
import { Workshop, type Table } from "./workshop.js";

/** No call rejects: whatever goes wrong is a binding's failure. */
export class Engine {
  readonly description: message.Description;
  readonly #workshop: Workshop;
  readonly #hooksAfter = new Pending();

  /** It begins to follow the stores that the definition uses. */
  constructor(definition: Definition, options: EngineOptions = {}) {
    this.description = describe(definition, options.salt);
    this.#workshop = new Workshop(definition, options);
  }

  mutate(request: message.AdmitRequest, options: CallOptions = {}): Promise<message.Outcome[]> {
    return this.#admit("mutate", request, options);
  }

  validate(request: message.AdmitRequest, options: CallOptions = {}): Promise<message.Outcome[]> {
    return this.#admit("validate", request, options);
  }

  handle(request: message.HandleRequest, options: CallOptions = {}): Promise<message.Handled> {
    return this.#deliver(this.#workshop.handlers, request, options);
  }

  finalize(request: message.FinalizeRequest, options: CallOptions = {}): Promise<message.Handled> {
    const deletion = { ...request, operation: "OPERATION_DELETE" } as const;
    return this.#deliver(this.#workshop.finalizers, deletion, options);
  }

  async run(request: message.RunRequest, options: CallOptions = {}): Promise<message.Handled> {
    const found = this.#workshop.schedules.get(request.schedule);
    if (!found) return failed("there is no such schedule");
    const task = { ...found, action: "schedule", id: request.schedule, input: request };
    return this.#perform(task, options, () => ({ done: {} }));
  }

  /** A capability's store, outside any call. */
  store(capability: string, options?: StoreOptions): Store {
    return this.#workshop.store(capability, options);
  }

  /** Runs every `onReady` hook, each once its store can be read, and reports those that fail. */
  async announceReady(report: (capability: string, cause: string) => void): Promise<void> {
    const { definition, links, runner } = this.#workshop;
    const hooks = definition.capabilities.flatMap(({ name, onReady = [] }) =>
      onReady.map(async (hook) => {
        await links.get(name)?.copy.synced;
        const { cause } = await runner.run(hook, undefined, this.#workshop.scope(name));
        if (cause !== undefined) report(name, cause);
      }),
    );
    await Promise.all(hooks);
  }

  /** Waits for the hooks after admission, and for every store write that has begun. */
  async settled(): Promise<void> {
    await this.#hooksAfter.ended();
    for (const link of this.#workshop.links.values()) await link?.writes.ended();
  }

  /** Stops following the stores. */
  close(): void {
    for (const link of this.#workshop.links.values()) link?.copy.close();
  }

  #admit(
    phase: "mutate" | "validate",
    request: message.AdmitRequest,
    options: CallOptions,
  ): Promise<message.Outcome[]> {
    return new Promise((resolve) => {
      let call: AdmissionCall;
      const done = (outcomes: message.Outcome[]): void => {
        resolve(outcomes);
        if (!this.#workshop.definition.afterAdmission?.length) return;
        this.#hooksAfter.add(call.runHooksAfter(outcomes));
      };
      try {
        call = new AdmissionCall(this.#workshop, phase, request, options, done);
      } catch (thrown) {
        const outcomes = request.bindings.map(() => unreadable("review", thrown));
        for (const [index, outcome] of outcomes.entries()) options.onOutcome?.(index, outcome);
        resolve(outcomes);
        return;
      }
      call.start();
    });
  }

  async #deliver(
    table: Table<DeliveringBinding>,
    { binding: { id }, operation, object, oldObject, failures = 0 }: message.HandleRequest,
    options: CallOptions,
  ): Promise<message.Handled> {
    const found = table.get(id);
    if (!found) return failed("there is no such binding");
    let input;
    try {
      const parse = (json: message.JsonText) => JSON.parse(decode(json)) as JsonObject;
      const old = oldObject?.length ? parse(oldObject) : undefined;
      input = { operation, failures, object: parse(object), oldObject: old };
    } catch (thrown) {
      return unreadable("object", thrown);
    }
    const action = found.phase.slice("PHASE_".length).toLowerCase();
    return this.#perform({ ...found, action, id, input }, options, (handled) => handled);
  }

  async #perform<In, Out>(
    task: {
      action: string;
      id: string;
      capability: string;
      callback: Callback<In, Out>;
      input: In;
    },
    { trace = {}, deadline = Infinity }: CallOptions,
    interpret: (value: Out) => message.Handled,
  ): Promise<message.Handled> {
    const span = this.#workshop.tracer?.(task.action, task.id, trace);
    const scope = this.#workshop.scope(
      task.capability,
      span?.context ?? trace,
      inTimeFor(deadline),
    );
    const result = await this.#workshop.runner.run(task.callback, task.input, scope);
    const handled = result.cause === undefined ? interpret(result.value) : failed(result.cause);
    span?.end(verdictOf(handled));
    return handled;
  }
}

/** The parser's own message would quote the text, which may be a Secret's. */
function unreadable(what: string, thrown: unknown): ReturnType<typeof failed> {
  const cause = thrown instanceof SyntaxError ? "it is not JSON" : textOf(thrown);
  return failed(`the ${what} is unreadable: ${cause}`);
}
