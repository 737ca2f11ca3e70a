// Pepr watches with a label selector. To such a watch, an object that gains the labels is added, and
// one that loses them is deleted. Postern watches whole kinds, so those two changes are found here.

import type { KubernetesObject } from "kubernetes-fluent-client";

import { hasAll } from "../matching/exact.js";
import type { Binding, WatchPhase } from "../types.js";

export interface Sighting {
  object: KubernetesObject;
  phase: WatchPhase;
}

/** Whether the binding would miss an event without a `Selection`. */
export function followsLabels({ event, filters }: Binding): boolean {
  return (event === "CREATE" || event === "DELETE") && Object.keys(filters.labels).length > 0;
}

/** The objects that have a binding's labels. */
export class Selection {
  /** By uid, the labels that each had last. */
  readonly #members = new Map<string, Record<string, string>>();

  constructor(private readonly labels: Record<string, string>) {}

  /** The change as a watch with the selector reports it, if it does. */
  translate({ object, phase }: Sighting): Sighting | undefined {
    const { metadata = {} } = object;
    const former = this.#members.get(metadata.uid ?? "");
    if (hasAll(metadata.labels, this.labels)) {
      return { object, phase: phase === "MODIFIED" && !former ? "ADDED" : phase };
    }
    if (!former) return undefined;
    const labels = { ...former };
    return { object: { ...object, metadata: { ...metadata, labels } }, phase: "DELETED" };
  }

  /** Call it once a change is handled, so that one that fails reads the same when it comes again. */
  remember(uid: string, labels: Record<string, string>, phase: WatchPhase): void {
    if (phase !== "DELETED" && hasAll(labels, this.labels)) this.#members.set(uid, labels);
    else this.#members.delete(uid);
  }
}
