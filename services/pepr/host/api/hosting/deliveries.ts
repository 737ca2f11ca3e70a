// Watch, Reconcile and Finalize.

import type { KubernetesObject } from "kubernetes-fluent-client";

import type { DeliveringBinding, Handled, Operation, Scope } from "../core.js";
import { FINALIZER } from "../finalizer.js";
import { objectMismatch, OPERATIONS, type Placed, type Write } from "../matching/exact.js";
import { filterOf, targetsOf } from "../matching/filter.js";
import type { WatchPhase } from "../types.js";
import type { Queues } from "./queues.js";
import { followsLabels, Selection, type Sighting } from "./selection.js";

type Unnamed = Omit<DeliveringBinding, "name">;

/** How long a Finalize that returns false keeps an unchanged object before it is asked again. */
const KEEP_MILLIS = 10 * 60 * 1000;

const PHASES: Partial<Record<Operation, WatchPhase>> = {
  OPERATION_CREATE: "ADDED",
  OPERATION_DELETE: "DELETED",
};
const WRITES: Record<WatchPhase, Write> = {
  ADDED: "CREATE",
  MODIFIED: "UPDATE",
  DELETED: "DELETE",
};

export function watching(placed: Placed, queues: Queues): Unnamed {
  const { binding } = placed;
  const filter = filterOf(binding);
  const selection = followsLabels(binding) ? new Selection(binding.filters.labels) : undefined;
  return {
    ...(binding.isQueue
      ? { phase: "PHASE_RECONCILE", queue: queues.described }
      : { phase: "PHASE_WATCH" }),
    filter: selection
      ? { ...filter, targets: targetsOf(binding, OPERATIONS["*"]), labels: {}, annotations: {} }
      : filter,
    callback: async (delivery, scope) => {
      const object = delivery.object as KubernetesObject;
      const phase = PHASES[delivery.operation] ?? "MODIFIED";
      if (!selection) return watch(placed, { object, phase }, queues, scope);
      // Read before the callback can change them.
      const uid = object.metadata?.uid ?? "";
      const labels = { ...object.metadata?.labels };
      const seen = selection.translate({ object, phase });
      const handled = seen
        ? await watch(placed, seen, queues, scope)
        : { skip: { reason: "WithLabel does not match" } };
      selection.remember(uid, labels, phase);
      return handled;
    },
  };
}

async function watch(
  { binding, bounds }: Placed,
  { object, phase }: Sighting,
  queues: Queues,
  scope: Scope,
): Promise<Handled> {
  const reason = OPERATIONS[binding.event].includes(WRITES[phase])
    ? objectMismatch(binding, bounds, object)
    : "the event does not match";
  if (reason) return { skip: { reason } };
  const work = (): unknown => binding.watchCallback?.(object, phase);
  await (binding.isQueue ? queues.inTurn(object, scope.signal, work) : work());
  return { done: {} };
}

export function finalizing({ binding, bounds }: Placed): Unnamed {
  return {
    phase: "PHASE_FINALIZE",
    finalizer: FINALIZER,
    filter: filterOf(binding),
    callback: async (delivery) => {
      const object = delivery.object as KubernetesObject;
      const reason = objectMismatch(binding, bounds, object);
      if (reason) return { skip: { reason } };
      const answer = await binding.finalizeCallback?.(object);
      return { done: answer === false ? { againAfterMillis: KEEP_MILLIS } : {} };
    },
  };
}
