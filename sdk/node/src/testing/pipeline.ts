// Chains mutations and merges verdicts as Postern's gateway does.

import { setField, type AdmissionRequest, type Engine, type Outcome } from "../core/index.js";
import type { Json, JsonObject, PatchOperation } from "../core/index.js";
import { parseExact, stringifyExact } from "../core/json/exact.js";
import { identityOf } from "../handlers/request.js";
import { select, type Match } from "./matching.js";

/** What became of a request, after mutation and validation. */
export interface Admitted<T> {
  allowed: boolean;
  /** The HTTP status for the client: 200 when allowed. */
  code: number;
  /** The denials, joined by `; `. */
  message: string;
  warnings: string[];
  /** The object after mutation. */
  object: T;
}

const [ALLOWED, DENIED, FAILED] = [200, 422, 500];

export class Pipeline {
  readonly #denials: { code: number; message: string }[] = [];
  readonly #warnings: string[] = [];
  /** The place among the warnings for an error. Errors come first in each phase. */
  #nextError = 0;
  #object: JsonObject | null;

  constructor(
    private readonly engine: Engine,
    private readonly request: AdmissionRequest,
    private readonly deadline: () => number,
  ) {
    this.#object = structuredClone(request.object ?? null);
  }

  async admit(): Promise<Admitted<unknown>> {
    await this.#mutate(select(this.engine.description, ["PHASE_MUTATE"], this.request));
    this.#nextError = this.#warnings.length;
    const isRefused = this.#denials.length > 0;
    const object = isRefused ? (this.request.object ?? null) : this.#object;
    const request = { ...this.request, object };
    const validations = select(this.engine.description, ["PHASE_VALIDATE"], request);
    if (!isRefused && validations.length > 0) {
      const call = { review: stringifyExact({ request }), bindings: validations };
      const outcomes = await this.engine.validate(call, { deadline: this.deadline() });
      for (const [index, binding] of validations.entries()) this.#count(binding, outcomes[index]);
    }
    const code = this.#denials[0]?.code ?? ALLOWED;
    const message = this.#denials.map((it) => it.message).join("; ");
    return { allowed: code === ALLOWED, code, message, warnings: this.#warnings, object };
  }

  async #mutate(bindings: Match[]): Promise<void> {
    const deadline = this.deadline();
    /** Those that want reinvocation, and whether the object has changed since each began. */
    const stale = new Map<Match, boolean>();
    const run = async (batch: Match[], reinvoked: boolean): Promise<void> => {
      const review = stringifyExact({ request: this.request });
      const object = this.#object ? stringifyExact(this.#object) : undefined;
      const call = { review, object, bindings: batch.map(({ id }) => ({ id, reinvoked })) };
      const outcomes = this.#denials.length > 0 ? [] : await this.engine.mutate(call, { deadline });
      for (const [index, binding] of batch.entries()) {
        if (this.#denials.length > 0) return;
        if (binding.reinvoke && !outcomes[index]?.skip) stale.set(binding, false);
        if (this.#count(binding, outcomes[index]))
          for (const it of stale.keys()) stale.set(it, true);
      }
    };
    for (const rest = [...bindings]; rest.length > 0;) {
      // A change that is not enforced must not reach the next binding.
      await run(rest.splice(0, rest.findIndex((it) => !isEnforced(it)) + 1 || rest.length), false);
    }
    for (const binding of bindings) if (stale.get(binding)) await run([binding], true);
  }

  /** Says whether the object has changed. */
  #count(binding: Match, { warnings = [], deny, failure, patch }: Outcome = {}): boolean {
    this.#warnings.push(...warnings);
    if (failure) this.#fail(binding, failure.cause);
    if (deny)
      this.#objection(binding, deny.messages.join("; ") || `denied by ${binding.id}`, deny.code);
    if (!patch) return false;
    const operations = parseExact(patch.jsonPatch) as PatchOperation[];
    if (isEnforced(binding)) for (const operation of operations) apply(this.#object, operation);
    else this.#objection(binding, `would change ${operations.map((it) => it.path).join(", ")}`);
    return isEnforced(binding);
  }

  #objection(binding: Match, message: string, code?: number): void {
    if (isEnforced(binding)) this.#denials.push({ code: code || DENIED, message });
    if (binding.mode === "MODE_WARN") this.#warnings.push(`${binding.id}: ${message}`);
  }

  #fail(binding: Match, cause: string): void {
    const onError = binding.onError ?? this.engine.description.settings?.onError;
    const message = `${binding.id} failed: ${cause}`;
    const isSpared = identityOf(this.request).namespace === "kube-system";
    const rejects =
      isEnforced(binding) && !isSpared && [undefined, "ON_ERROR_REJECT"].includes(onError);
    if (rejects) this.#denials.push({ code: FAILED, message });
    else this.#warnings.splice(this.#nextError++, 0, message);
  }
}

function isEnforced({ mode }: Match): boolean {
  return mode === undefined || mode === "MODE_ENFORCE";
}

/** Applies an operation that the engine made, and so is known to fit. */
export function apply(root: Json, operation: PatchOperation): void {
  const path = operation.path
    .split("/")
    .map((it) => it.replaceAll("~1", "/").replaceAll("~0", "~"));
  const key = path.pop() ?? "";
  const parent = path.slice(1).reduce((it, name) => (it as JsonObject)[name] ?? null, root);
  const values = operation.op === "remove" ? [] : [operation.value];
  if (Array.isArray(parent)) parent.splice(Number(key), operation.op === "add" ? 0 : 1, ...values);
  else if (operation.op === "remove") delete (parent as JsonObject)[key];
  else setField(parent as JsonObject, key, operation.value);
}
