import type { Scope, Store, TraceContext } from "../core/index.js";
import { clusterKind, type Kind, type TypeOf } from "../kinds/kind.js";
import type { ObjectApi } from "../kinds/types.js";
import type { OperatorTransport } from "../operators/transport.js";
import type { Objects, Reads } from "./reads.js";

/** An API class of @kubernetes/client-node, such as `CoreV1Api`. */
export type ApiClass<Api> = new (configuration: never) => Api;

/** What all callbacks of a process share. */
export interface Surroundings {
  reads: Reads;
  client(api?: ApiClass<unknown>): Promise<unknown>;
  /** Absent where there is no watcher. */
  operator?: OperatorTransport;
  /** The kind with all that `defines` has said of it. */
  known: (kind: Kind) => Kind;
}

/** What every callback can reach. It may outlive the call. */
export class Context {
  readonly #scope: Scope;
  readonly #surroundings: Surroundings;

  constructor(scope: Scope, surroundings: Surroundings) {
    this.#scope = scope;
    this.#surroundings = surroundings;
  }

  /** The capability's store. It needs the option `store: true`. */
  get store(): Store {
    return this.#scope.store;
  }

  /** The binding's span as W3C headers, to pass on with calls to other services. */
  get trace(): TraceContext {
    return this.#scope.trace;
  }

  /** When the callback is given up on, on the clock of `Date.now()`. */
  get deadline(): number {
    return this.#scope.deadline;
  }

  /** Aborts at that time. Give it to `fetch` and the like. */
  get signal(): AbortSignal {
    return this.#scope.signal;
  }

  /** Whether this is an admission request that will not be stored. */
  get dryRun(): boolean {
    return this.#scope.dryRun;
  }

  /** One object, from a local copy that the watcher feeds. It needs `Capability.reads`. */
  async read<K extends Kind>(
    kind: K,
    { name, namespace = "" }: { name: string; namespace?: string },
  ): Promise<TypeOf<K> | undefined> {
    const objects = await this.#copyOf(kind);
    return objects.get(namespace, name) as TypeOf<K> | undefined;
  }

  /** The objects of one namespace, or of all, from the same copy. */
  async readAll<K extends Kind>(
    kind: K,
    within: { namespace?: string } = {},
  ): Promise<TypeOf<K>[]> {
    const objects = await this.#copyOf(kind);
    return objects.list(within.namespace) as TypeOf<K>[];
  }

  /** A client of @kubernetes/client-node, by default its `KubernetesObjectApi`. */
  client<Api = ObjectApi>(api?: ApiClass<Api>): Promise<Api> {
    return this.#surroundings.client(api) as Promise<Api>;
  }

  #copyOf(kind: Kind): Promise<Objects> {
    const { reads, known } = this.#surroundings;
    return reads.of(clusterKind(known(kind)), this.#scope.staleReads);
  }
}
