// Wraps the user's callbacks for the engine.

import type * as core from "../core/index.js";
import { andThen, textOf } from "../core/index.js";
import { Context, type Surroundings } from "../handlers/context.js";
import { Event, handledOf } from "../handlers/event.js";
import { Mutation, Request, subjectOf } from "../handlers/request.js";
import { answerOf, Verdict } from "../handlers/verdict.js";
import { CustomKind, type Fit } from "../kinds/custom.js";
import { WORKLOADS, type Kind } from "../kinds/kind.js";
import type { AnyObject } from "../kinds/types.js";
import { mapped } from "../operators/mapping.js";
import { PermanentError } from "../operators/transport.js";
import { Writes, type Rights } from "../operators/writes.js";
import type { Declared, Related } from "./when.js";

type Handler =
  | Pick<core.AdmittingBinding, "phase" | "callback">
  | Pick<core.DeliveringBinding, "phase" | "callback">;

export function handlerOf(declared: Declared, rights: Rights, surroundings: Surroundings): Handler {
  const { action, terms } = declared;
  const call = declared.callback as (input: unknown) => unknown;
  const fit = fitOf(terms.kind);
  const validate: core.AdmittingBinding["callback"] = (admission, scope) => {
    const request = new Request(admission, scope, surroundings, fit);
    return andThen(call(request), (verdict) => answerOf(verdict, Request.groundsOf(request)));
  };
  const mutate: core.AdmittingBinding["callback"] = (admission, scope) => {
    const reason = reasonToSkip(admission.request, terms.kind === WORKLOADS);
    if (reason) return { skip: { reason } };
    const custom = terms.kind instanceof CustomKind ? terms.kind : undefined;
    const mutation = new Mutation(admission, scope, surroundings, custom);
    return andThen(call(mutation), (returned) => {
      if (!(returned instanceof Verdict)) return Mutation.answerOf(mutation);
      throw new TypeError("a mutation gives no verdict; use validate");
    });
  };
  const deliver = delivering(fit, async (delivery, scope) => {
    const writes = new Writes(rights, delivery.object, scope, surroundings.operator);
    try {
      return handledOf(await call(new Event(delivery, scope, surroundings, writes)));
    } finally {
      await writes.ended();
    }
  });
  if (action === "mutate") return { phase: "PHASE_MUTATE", callback: mutate };
  if (action === "validate") return { phase: "PHASE_VALIDATE", callback: validate };
  return { phase: `PHASE_${action.toUpperCase() as Uppercase<typeof action>}`, callback: deliver };
}

export function mappingOf(
  { kind, mapper }: Related,
  target: Parameters<typeof mapped>[3],
  surroundings: Surroundings,
): Handler {
  const callback = delivering(fitOf(kind), async ({ object, oldObject }, scope) => {
    const states = oldObject ? [object, oldObject] : [object];
    const context = new Context(scope, surroundings);
    return { done: {}, enqueue: await mapped(mapper, states, context, target) };
  });
  return { phase: "PHASE_WATCH", callback };
}

type Deliver = core.DeliveringBinding["callback"];

function delivering(fit: Fit | undefined, deliver: Deliver): Deliver {
  return async (delivery, scope) => {
    try {
      if (!fit) return await deliver(delivery, scope);
      const [object, oldObject] = [fit(delivery.object), fitOrNone(fit, delivery.oldObject)];
      return await deliver({ ...delivery, object, oldObject }, scope);
    } catch (thrown) {
      if (!(thrown instanceof PermanentError)) throw thrown;
      return { failure: { cause: textOf(thrown), permanent: true } };
    }
  };
}

/** The update that mends an object must not fail for what the object was. */
function fitOrNone(fit: Fit, old?: AnyObject): AnyObject | undefined {
  try {
    return old && fit(old);
  } catch {
    return undefined;
  }
}

function fitOf(kind: Kind): Fit | undefined {
  return kind instanceof CustomKind ? kind.fit : undefined;
}

function reasonToSkip(request: core.AdmissionRequest, ofWorkloads: boolean): string | undefined {
  if (["DELETE", "CONNECT"].includes(request.operation))
    return "DELETE and CONNECT take no changes";
  if (!ofWorkloads || request.kind.kind === "Pod") return undefined;
  // Changing a Deployment's ReplicaSet makes the Deployment create another, without end.
  const metadata = subjectOf(request).metadata as { ownerReferences?: { controller?: boolean }[] };
  const isOwned = metadata?.ownerReferences?.some((owner) => owner.controller === true);
  return isOwned ? "a controller owns the object" : undefined;
}
