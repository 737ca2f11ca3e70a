// Local copies of the kinds that a backend reads.

import { setTimeout as sleep } from "node:timers/promises";

import { Freshness, type StaleReads } from "../core/freshness.js";
import type { ClusterKind } from "../core/index.js";

/** How long a read waits for the first snapshot, which may be on its way just after the start. */
const FIRST_SNAPSHOT_WAIT = 2000;

/** One kind's objects. They are kept as JSON, so each reader gets its own. */
export class Objects {
  readonly #namespaces = new Map<string, Map<string, string>>();

  set(namespace: string, name: string, json: string): void {
    const names = this.#namespaces.get(namespace) ?? new Map<string, string>();
    this.#namespaces.set(namespace, names.set(name, json));
  }

  remove(namespace: string, name: string): void {
    const names = this.#namespaces.get(namespace);
    if (names?.delete(name) && names.size === 0) this.#namespaces.delete(namespace);
  }

  get(namespace: string, name: string): unknown {
    const json = this.#namespaces.get(namespace)?.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  list(namespace?: string): unknown[] {
    const namespaces = namespace === undefined ? [...this.#namespaces.keys()].sort() : [namespace];
    const names = (within: string): string[] => [...(this.#namespaces.get(within)?.keys() ?? [])];
    return namespaces.flatMap((within) =>
      names(within)
        .sort()
        .map((it) => this.get(within, it)),
    );
  }
}

export class KindCopy {
  objects?: Objects;
  /** Why there are no objects yet. */
  fault = "set POSTERN_WATCHER to the watcher's URL";
  /** Resolves when the first snapshot is whole, if anything feeds the copy. */
  filled?: Promise<void>;
  readonly freshness: Freshness;

  constructor(readonly kind: ClusterKind) {
    this.freshness = new Freshness(kind.kind);
  }
}

export class Reads {
  readonly copies = new Map<string, KindCopy>();

  declare(kind: ClusterKind): void {
    this.copies.set(keyOf(kind), new KindCopy(kind));
  }

  find(kind: Omit<ClusterKind, "resource">): KindCopy | undefined {
    return this.copies.get(keyOf(kind));
  }

  async of(kind: Omit<ClusterKind, "resource">, staleReads?: StaleReads): Promise<Objects> {
    const copy = this.find(kind);
    if (!copy) throw new Error(`call reads() with ${kind.kind} on the capability to read it`);
    if (!copy.objects && copy.filled) await Promise.race([copy.filled, sleep(FIRST_SNAPSHOT_WAIT)]);
    if (!copy.objects) throw new Error(`${copy.kind.resource} cannot be read yet: ${copy.fault}`);
    const cause = copy.freshness.check(staleReads);
    if (cause !== undefined) throw new Error(cause);
    return copy.objects;
  }
}

function keyOf({ group, version, kind }: Omit<ClusterKind, "resource">): string {
  return `${group}/${version}/${kind}`;
}
