// What the callbacks of one admission call share. Under Pepr they take turns with one request.

import type { KubernetesObject } from "kubernetes-fluent-client";

import { type Admission, type Answer, textOf } from "../core.js";
import { objectMismatch, type Placed, requestMismatch } from "../matching/exact.js";
import { subjectOf } from "../request.js";
import type { AdmissionRequest, Hooks } from "../types.js";
import { DecodedSecret, isSecret } from "./secret.js";

export class Review {
  readonly request: AdmissionRequest;
  /** Why `beforeHook` failed. */
  readonly fault?: string;

  constructor(admission: Admission, { beforeHook }: Hooks) {
    this.request = admission.request as AdmissionRequest;
    try {
      beforeHook?.(this.request);
    } catch (thrown) {
      this.fault = `beforeHook threw: ${textOf(thrown)}`;
    }
  }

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
    const raw = admission.copyObject();
    return isSecret(this.request) ? { raw, secret: new DecodedSecret(raw) } : { raw };
  }
}

/** Finds a call's state by its request, which the engine shares among the call's bindings. */
export function perCall<State>(begin: (first: Admission) => State): (it: Admission) => State {
  const states = new WeakMap<object, State>();
  return (admission) => {
    let state = states.get(admission.request);
    if (!state) states.set(admission.request, (state = begin(admission)));
    return state;
  };
}

/** Warnings as a callback or hook may give them. */
export function asWarnings(given: unknown): string[] {
  return given ? [given].flat().map(String) : [];
}
