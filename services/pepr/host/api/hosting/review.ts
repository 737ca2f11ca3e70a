// What the callbacks of one admission call share. Under Pepr they take turns with one request.

import type { KubernetesObject } from "kubernetes-fluent-client";

import { type Admission, type Answer, copy, type Json, lazyCopy, textOf } from "../core.js";
import { objectMismatch, type Placed, requestMismatch } from "../matching/exact.js";
import { subjectOf } from "../request.js";
import type { AdmissionRequest, Hooks } from "../types.js";
import { DecodedSecret, isSecret } from "./secret.js";

export class Review {
  readonly request: AdmissionRequest;
  /** Why `beforeHook` failed. */
  readonly fault?: string;
  /** The request that the module's code gets. */
  #shown?: AdmissionRequest;
  readonly #isExposed: boolean;

  constructor(admission: Admission, { beforeHook }: Hooks) {
    this.request = admission.request as AdmissionRequest;
    this.#isExposed = Boolean(beforeHook);
    if (!beforeHook) return;
    // What the hook does to the request reaches the callbacks, so it gets no copy.
    this.#shown = this.request;
    for (const object of [this.request.object, this.request.oldObject]) {
      const metadata = object?.metadata as { managedFields?: Json } | undefined;
      if (metadata?.managedFields) metadata.managedFields = copy(metadata.managedFields);
    }
    try {
      beforeHook(this.request);
    } catch (thrown) {
      this.fault = `beforeHook threw: ${textOf(thrown)}`;
    }
  }

  /** Gives the request for callbacks, which few of them read. */
  readonly show = (): AdmissionRequest => (this.#shown ??= lazyCopy(this.request));

  /** The answer of a binding that does not get to run. */
  bar({ binding, bounds }: Placed): Answer | undefined {
    if (this.fault) return { failure: { cause: this.fault } };
    const reason =
      requestMismatch(binding, this.request) ??
      objectMismatch(binding, bounds, subjectOf(this.request) ?? {});
    return reason ? { skip: { reason } } : undefined;
  }

  /** A copy of the object for callbacks. */
  open(admission: Admission): { raw: KubernetesObject; secret?: DecodedSecret } {
    // A copy must not put off reading an original that the module can change.
    const raw = admission.copyObject({ eager: this.#isExposed });
    return isSecret(this.request) ? { raw, secret: new DecodedSecret(raw) } : { raw };
  }
}

/** Gives a call's state, which its first binding makes. */
export function perCall<State>(begin: (first: Admission) => State): (it: Admission) => State {
  return (admission) => (admission.scratch.value ??= begin(admission)) as State;
}

/** Warnings as a callback or hook may give them. */
export function asWarnings(given: unknown): string[] {
  return given ? [given].flat().map(String) : [];
}
