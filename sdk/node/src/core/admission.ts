// One admission call: the hooks before, the bindings, and the hooks after.

import type { Admission, AdmissionRequest, Answer, Callback } from "./definition.js";
import type { CallOptions, Span } from "./host.js";
import type { Draft } from "./json/draft.js";
import type { AdmitRequest, Outcome, Selection } from "./messages.js";
import { conclude, failed, findingOf } from "./outcome.js";
import { readReview } from "./review.js";
import { inTimeFor, type Job, type Result } from "./runner.js";
import type { Scope } from "./scope.js";
import type { Workshop } from "./workshop.js";

const CONFIDENTIAL_KINDS = ["Secret", "TokenRequest", "TokenReview"];
export const DEFAULT_TIMEOUT_SECONDS = 10;
const CANCELLED = "its caller has given up";

export class AdmissionCall {
  readonly #request: AdmissionRequest;
  readonly #deadline: number;
  /** What a hook has read bears on every binding. */
  readonly #warningsOfHooks: string[] = [];
  readonly #outcomes: Outcome[] = [];
  readonly #jobs: Job[] = [];
  readonly #scratch = {};
  #draft: Draft;
  #begun = 0;
  #ended = 0;
  #isAdvancing = false;
  /** Why the bindings that have not begun fail. */
  #halt?: string;

  constructor(
    private readonly workshop: Workshop,
    private readonly phase: Admission["phase"],
    private readonly call: AdmitRequest,
    private readonly options: CallOptions,
    private readonly done: (outcomes: Outcome[]) => void,
  ) {
    this.#deadline = inTimeFor(options.deadline ?? Infinity);
    ({ request: this.#request, draft: this.#draft } = readReview(call, phase === "mutate"));
  }

  start(): void {
    this.options.onCancellable?.(() => {
      this.#halt = CANCELLED;
      for (const job of this.#jobs) job.abandon(CANCELLED);
    });
    this.#runHookBefore(0);
  }

  async runHooksAfter(outcomes: Outcome[]): Promise<void> {
    const { definition, runner, log } = this.workshop;
    // Lets the answer go first.
    await new Promise((resolve) => setImmediate(resolve));
    for (const hook of definition.afterAdmission ?? []) {
      const findings = outcomes.map((it, index) =>
        findingOf(this.call.bindings[index]?.id ?? "", it),
      );
      const seconds = definition.settings?.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
      const deadline = Date.now() + seconds * 1000;
      const scope = this.workshop.scope(undefined, this.options.trace, deadline, this.#dryRun);
      const { cause } = await runner.run(hook, { admission: this.#admission(), findings }, scope);
      if (cause === undefined) continue;
      const { kind } = this.#request as Partial<AdmissionRequest>;
      const mayQuote = !CONFIDENTIAL_KINDS.includes(kind?.kind ?? "");
      log("warn", "a hook after admission failed", mayQuote ? { cause } : {});
    }
  }

  get #dryRun(): boolean {
    return this.#request.dryRun === true;
  }

  #admission(reinvoked = false): Admission {
    const draft = this.#draft;
    return {
      phase: this.phase,
      request: this.#request,
      scratch: this.#scratch,
      reinvoked,
      copyObject(options) {
        return draft.copy(options?.eager);
      },
    };
  }

  #runHookBefore(index: number): void {
    const hook = this.workshop.definition.beforeAdmission?.[index];
    if (!hook || this.#halt !== undefined) {
      this.#advance();
      return;
    }
    const scope = this.workshop.scope(undefined, this.options.trace, this.#deadline, this.#dryRun);
    this.#start(hook, this.#admission(), scope, ({ cause }) => {
      this.#warningsOfHooks.push(...scope.warnings);
      if (cause !== undefined) this.#halt ??= `the hook before admission failed: ${cause}`;
      this.#runHookBefore(index + 1);
    });
  }

  /** Begins all validations, or the next mutation. A loop, so that the stack does not grow. */
  #advance(): void {
    if (this.#isAdvancing) return;
    const { bindings } = this.call;
    this.#isAdvancing = true;
    while (this.phase === "validate" || this.#begun === this.#ended) {
      const selection = bindings[this.#begun];
      if (!selection) break;
      this.#begin(selection, this.#begun++);
    }
    this.#isAdvancing = false;
    if (this.#ended === bindings.length) this.done(this.#outcomes);
  }

  #begin({ id, reinvoked }: Selection, index: number): void {
    const { workshop, phase, options } = this;
    const mutates = phase === "mutate";
    const span = workshop.tracer?.(phase, id, options.trace ?? {});
    const found = (mutates ? workshop.mutations : workshop.validations).get(id);
    if (!found || this.#halt !== undefined) {
      this.#end(index, failed(this.#halt ?? "there is no such binding"), span);
      return;
    }
    const isFollowed = mutates && index + 1 < this.call.bindings.length;
    const deadline = isFollowed ? leavingSome(this.#deadline) : this.#deadline;
    const trace = span?.context ?? options.trace;
    const scope = workshop.scope(found.capability, trace, deadline, this.#dryRun);
    this.#start(found.callback, this.#admission(reinvoked), scope, (result) => {
      const { cause } = result;
      const outcome = cause === undefined ? this.#conclude(result.value, scope) : failed(cause);
      this.#end(index, outcome, span);
    });
  }

  #end(index: number, outcome: Outcome, span?: Span): void {
    span?.end(findingOf("", outcome).verdict);
    this.#outcomes[index] = outcome;
    this.#ended += 1;
    this.options.onOutcome?.(index, outcome);
    this.#advance();
  }

  #start<Out>(
    callback: Callback<Admission, Out>,
    admission: Admission,
    scope: Scope,
    done: (result: Result<Out>) => void,
  ): void {
    this.#jobs.push(this.workshop.runner.start(callback, admission, scope, done));
  }

  #conclude(answer: Answer, scope: Scope): Outcome {
    const { operation } = this.#request;
    const writes = this.phase === "mutate" && (operation === "CREATE" || operation === "UPDATE");
    const { outcome, next } = conclude(answer, writes ? this.#draft : undefined);
    this.#draft = next ?? this.#draft;
    const { warnings } = scope;
    if (warnings.length + this.#warningsOfHooks.length === 0) return outcome;
    const all = [...this.#warningsOfHooks, ...warnings, ...(outcome.warnings ?? [])];
    return { ...outcome, warnings: all };
  }
}

/** Keeps a quarter of the time for the mutations that follow, so that one that hangs fails alone. */
function leavingSome(deadline: number): number {
  return Date.now() + (deadline - Date.now()) * 0.75;
}
