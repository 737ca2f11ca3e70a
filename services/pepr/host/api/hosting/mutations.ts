import jsonPatch, { type Operation } from "fast-json-patch";

import { type Admission, type Answer, diff, type Json, textOf } from "../core.js";
import { Log } from "../log.js";
import type { Placed } from "../matching/exact.js";
import { PeprMutateRequest } from "../request.js";
import type { HookResponse, Hooks } from "../types.js";
import { base64Decode, base64Encode } from "../utils.js";
import type { OnError } from "./config.js";
import { asWarnings, Review } from "./review.js";
import type { DecodedSecret } from "./secret.js";

const AUDIT_KEY = "action-failed";

interface Workpiece {
  request: PeprMutateRequest;
  secret?: DecodedSecret;
}

/** The mutations of one call. */
export class Mutations {
  readonly #review: Review;
  /** For `afterHook`: the object before this module's changes. */
  readonly #original?: Json;
  /** Absent while a callback has it, so that one that times out cannot change it for the next. */
  #workpiece?: Workpiece;
  #latest?: Placed;
  readonly #errors: string[] = [];

  constructor(
    first: Admission,
    private readonly hooks: Hooks,
    private readonly onError: OnError,
  ) {
    this.#review = new Review(first, hooks);
    if (hooks.afterHook) this.#original = first.copyObject({ eager: true });
  }

  async run(placed: Placed, statusKey: string, admission: Admission): Promise<Answer> {
    if (this.#isRejected) return { skip: { reason: "an earlier mutation failed" } };
    const barred = this.#review.bar(placed);
    if (barred) return barred;

    const workpiece = this.#workpiece ?? this.#open(admission);
    [this.#workpiece, this.#latest] = [undefined, placed];
    const { request, secret } = workpiece;
    let answer: Answer = {};
    try {
      this.#mark(request, statusKey, "started");
      await placed.binding.mutateCallback?.(request);
      this.#mark(request, statusKey, "succeeded");
    } catch (thrown) {
      answer = this.#failed(placed.id, textOf(thrown), !secret);
      if (answer.failure) return answer;
      this.#mark(request, statusKey, "warning");
    }
    answer.object = secret ? secret.encode(request.Raw) : request.Raw;
    // Under Pepr, the NaN of a failed `parseInt` comes out as null.
    answer.lenient = true;
    if (this.#latest === placed) this.#workpiece = workpiece;
    return answer;
  }

  /** Shows `afterHook` what came of the mutations. It can deny, and change the rest. */
  conclude(admission: Admission): Answer {
    const { fault } = this.#review;
    if (fault) return { failure: { cause: fault } };
    if (!this.hooks.afterHook) return {};
    const response = this.#response(admission);
    const { patch } = response;
    this.hooks.afterHook(response);
    const added = Object.entries(response.auditAnnotations ?? {}).filter(
      ([it]) => it !== AUDIT_KEY,
    );
    const { status } = response;
    return {
      ...(!response.allowed && { deny: { messages: [status?.message || "afterHook denied it"] } }),
      ...(response.patch !== patch && { object: this.#patched(response.patch) }),
      warnings: asWarnings(response.warnings).filter((it) => !this.#errors.includes(it)),
      auditAnnotations: Object.fromEntries(added.map(([key, value]) => [key, String(value)])),
    };
  }

  /** The object as it came to this module, after a patch that `afterHook` gave. */
  #patched(patch: string | undefined): unknown {
    const steps = patch ? (JSON.parse(base64Decode(patch)) as Operation[]) : [];
    return jsonPatch.applyPatch(this.#original, steps, true).newDocument;
  }

  get #isRejected(): boolean {
    return this.onError === "reject" && this.#errors.length > 0;
  }

  #mark(request: PeprMutateRequest, key: string, status: string): void {
    if (this.#review.request.operation !== "DELETE") request.SetAnnotation(key, status);
  }

  #open(admission: Admission): Workpiece {
    const { raw, secret } = this.#review.open(admission);
    return { request: new PeprMutateRequest(this.#review.show, raw), secret };
  }

  /** Unless errors reject, Pepr keeps what the callback changed, and a failure carries no changes. */
  #failed(id: string, cause: string, mayQuote: boolean): Answer {
    const text = `${id} failed: ${cause}`;
    this.#errors.push(text);
    if (this.onError === "reject") return { failure: { cause } };
    Log.error({ binding: id, ...(mayQuote && { cause }) }, "a mutation failed");
    const auditAnnotations = this.onError === "audit" ? { [AUDIT_KEY]: text } : undefined;
    return { warnings: [text], auditAnnotations };
  }

  #response(admission: Admission): HookResponse {
    const { uid, operation } = this.#review.request;
    const warnings = [...this.#errors];
    if (this.#isRejected) return { uid, warnings, allowed: false, result: "onError is reject" };
    const response: HookResponse = { uid, warnings, allowed: true };
    if (this.onError === "audit" && warnings.length > 0) {
      response.auditAnnotations = { [AUDIT_KEY]: warnings.join(", ") };
    }
    if (!this.#latest || operation === "DELETE") return response;
    if (warnings.length === 0) delete response.warnings;
    const patch = diff(this.#original ?? null, admission.copyObject());
    if (patch.length === 0) return response;
    return { ...response, patchType: "JSONPatch", patch: base64Encode(JSON.stringify(patch)) };
  }
}
