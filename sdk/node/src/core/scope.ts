import type { StaleReads } from "./freshness.js";
import type { TraceContext } from "./messages.js";
import type { Store } from "./store/store.js";

/** What one run of a callback can reach. */
export class Scope {
  #staleReads?: StaleReads;
  #controller?: AbortController;
  #store?: Store;
  readonly #openStore: (scope: Scope) => Store;

  constructor(
    /** The binding's span. */
    readonly trace: TraceContext,
    /** When the callback is given up on, on the clock of `Date.now()`. */
    readonly deadline: number,
    readonly dryRun: boolean,
    openStore: (scope: Scope) => Store,
  ) {
    this.#openStore = openStore;
  }

  /** The capability's store, whose writes carry this trace, and do nothing in a dry run. */
  get store(): Store {
    return (this.#store ??= this.#openStore(this));
  }

  /** Whether it may have begun writes, which its success must wait for. */
  get hasStore(): boolean {
    return this.#store !== undefined;
  }

  get staleReads(): StaleReads {
    return (this.#staleReads ??= new Map());
  }

  /** For the client, about the stale copies that it has read. */
  get warnings(): string[] {
    return this.#staleReads ? [...this.#staleReads.values()] : [];
  }

  /** Aborts when the callback is given up on. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(reason: Error): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }
}
