// Postern keeps Reconcile's queues for each capability, and Pepr for the whole module. The watcher's
// queues give the order, and these keep two capabilities from running at once.

import type { KubernetesObject } from "kubernetes-fluent-client";

import type { Queue } from "../core.js";
import type { Strategy } from "./config.js";

const QUEUES: Record<Strategy, { queue: Queue; parts: number }> = {
  global: { queue: "QUEUE_GLOBAL", parts: 0 },
  kind: { queue: "QUEUE_KIND", parts: 1 },
  kindNs: { queue: "QUEUE_KIND_AND_NAMESPACE", parts: 2 },
  kindNsName: { queue: "QUEUE_OBJECT", parts: 3 },
};

export class Queues {
  readonly #tails = new Map<string, Promise<unknown>>();

  constructor(private readonly strategy: Strategy) {}

  get described(): Queue {
    return QUEUES[this.strategy].queue;
  }

  /** Runs `work` in the object's turn, which `signal` ends early. */
  async inTurn(object: KubernetesObject, signal: AbortSignal, work: () => unknown): Promise<void> {
    const { kind, metadata } = object;
    const parts = [kind, metadata?.namespace, metadata?.name];
    const key = parts.slice(0, QUEUES[this.strategy].parts).join("/");
    const before = this.#tails.get(key);
    let release = (): void => undefined;
    const turn = new Promise<void>((resolve) => (release = resolve));
    signal.addEventListener("abort", release);
    const tail: Promise<void> = Promise.all([before, turn]).then(() => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
    try {
      await before;
      signal.throwIfAborted();
      await work();
    } finally {
      release();
    }
  }
}
