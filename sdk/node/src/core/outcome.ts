import type { Answer, Finding } from "./definition.js";
import type { Draft } from "./json/draft.js";
import type { Handled, Outcome } from "./messages.js";
import { textOf } from "./thrown.js";

export function failed(cause: string): Pick<Outcome & Handled, "failure"> {
  return { failure: { cause } };
}

/** The outcome of a callback's answer, and the object after it. Without a draft, it cannot mutate. */
export function conclude(answer: Answer, draft?: Draft): { outcome: Outcome; next?: Draft } {
  try {
    const { failure, skip, deny, grounds, object, lenient, warnings, auditAnnotations } = answer;
    const mayChange = object !== undefined && !failure && !skip && !deny;
    const change = mayChange ? draft?.change(object, lenient) : undefined;
    let outcome: Outcome;
    if (failure) outcome = { failure };
    else if (skip) outcome = { skip };
    else if (deny) outcome = grounds ? { deny, grounds } : { deny };
    else outcome = change ? { patch: { jsonPatch: change.jsonPatch } } : { allow: {} };
    if (warnings) outcome.warnings = warnings;
    if (auditAnnotations) outcome.auditAnnotations = auditAnnotations;
    return { outcome, next: change?.next };
  } catch (thrown) {
    return { outcome: failed(textOf(thrown)) };
  }
}

export function findingOf(binding: string, { failure, deny, skip, patch }: Outcome): Finding {
  if (failure) return { binding, verdict: "failed", message: failure.cause };
  if (deny) return { binding, verdict: "denied", message: deny.messages.join("; ") };
  return { binding, verdict: skip ? "skipped" : patch ? "patched" : "allowed" };
}

export function verdictOf(handled: Handled): "done" | "skipped" | "failed" {
  return handled.done ? "done" : handled.skip ? "skipped" : "failed";
}
