import { type Admission, type Answer, textOf } from "../core.js";
import type { Placed } from "../matching/exact.js";
import { PeprValidateRequest, subjectOf } from "../request.js";
import type { AdmissionRequest, HookResponse, Hooks, Judgement } from "../types.js";
import type { OnError } from "./config.js";
import { asWarnings, Review } from "./review.js";

/** Pepr answers with this code for a validation that throws, too. */
const DENIED = 422;

/** The validations of one call. */
export class Validations {
  readonly #review: Review;
  #request?: PeprValidateRequest;
  /** The engine begins all validations at once. Each waits here for the one before. */
  #previous: Promise<unknown> = Promise.resolve();

  constructor(
    first: Admission,
    private readonly hooks: Hooks,
    private readonly onSilence: OnError,
  ) {
    this.#review = new Review(first, hooks);
  }

  run(placed: Placed, admission: Admission): Answer | Promise<Answer> {
    const barred = this.#review.bar(placed);
    if (barred) return barred;
    const judge = this.#judge.bind(this, placed, admission);
    return (this.#previous = this.#previous.then(judge, judge));
  }

  /** The answer of the binding that is there only for `beforeHook` to see every request. */
  conclude(): Answer {
    const { fault } = this.#review;
    return fault ? { failure: { cause: fault } } : {};
  }

  async #judge({ binding, id }: Placed, admission: Admission): Promise<Answer> {
    const { request } = this.#review;
    this.#request ??= new PeprValidateRequest(this.#review.show, this.#review.open(admission).raw);
    let response: HookResponse;
    let cause: string | undefined;
    try {
      response = responseTo(request, await binding.validateCallback?.(this.#request));
    } catch (thrown) {
      cause = textOf(thrown);
      response = { uid: request.uid, allowed: false, status: { code: 500, message: cause } };
    }
    this.hooks.afterHook?.(response);

    const warnings = asWarnings(response.warnings);
    if (response.allowed) return warnings.length > 0 ? { warnings } : {};
    const message = String(response.status?.message || defaultMessage(request));
    if (cause === undefined) {
      return { deny: { messages: [message], code: errorCode(response.status?.code) }, warnings };
    }
    // One that throws denies, even where a failure would let the request in.
    return this.onSilence === "reject"
      ? { failure: { cause: message, code: DENIED }, warnings }
      : { deny: { messages: [`${id} failed: ${message}`], code: DENIED }, warnings };
  }
}

function responseTo(request: AdmissionRequest, judgement?: Judgement): HookResponse {
  if (typeof judgement !== "object" || judgement === null) {
    const returned = String(judgement ?? "nothing");
    throw new Error(`it returned ${returned}, not request.Approve() or request.Deny()`);
  }
  const { allowed, statusCode, statusMessage, warnings } = judgement;
  const response: HookResponse = { uid: request.uid, allowed };
  if (statusCode || statusMessage) {
    const message = statusMessage || defaultMessage(request);
    response.status = { code: statusCode || DENIED, message };
  }
  if (warnings?.length) response.warnings = warnings;
  return response;
}

/** Clients get this very text under Pepr. */
function defaultMessage(request: AdmissionRequest): string {
  const name = request.name || (subjectOf(request)?.metadata?.name ?? "");
  const place = request.namespace ? ` in ${request.namespace} namespace.` : "";
  return `Validation failed for ${request.kind.kind.toLowerCase()}/${name}${place}`;
}

function errorCode(given: unknown): number {
  const code = Number(given);
  return Number.isInteger(code) && code >= 400 && code < 600 ? code : DENIED;
}
