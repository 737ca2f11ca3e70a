// Where the exports of `pepr` meet the process that runs them. Nothing here does I/O.

import type { Engine, EngineOptions } from "../../../../sdk/node/src/core/index.js";
import { QueuedStore, type HostStore, type StoreWrite } from "./store.js";

export type { HostStore };

/** A module, as `new PeprModule` has put it together. */
export interface HostedModule {
  /** Called once. The options hold no store: that is `storeOf`. */
  engine(options: EngineOptions): Engine;
  /** Shown once, when the module loads. */
  warnings: string[];
  /** In Prometheus' text format. */
  metrics(): Promise<string>;
}

/** The process around the module. A unit test has none, or puts its own. */
export interface Surroundings {
  registered(module: HostedModule): void;
  started(): void;
  opened(capability: string): void;
  write(write: StoreWrite): void;
}

export const role: "build" | "admission" | "watch" =
  process.env.PEPR_MODE === "build"
    ? "build"
    : process.env.PEPR_WATCH_MODE === "true"
      ? "watch"
      : "admission";

export const stores = new Map<string, QueuedStore>();
let surroundings: Surroundings | undefined;
let isRegistered = false;

export function surround(by: Surroundings): void {
  surroundings = by;
}

export function register(module: HostedModule): void {
  if (isRegistered) throw new Error("a process runs one PeprModule, and this is a second");
  isRegistered = true;
  surroundings?.registered(module);
}

/** From now on the module may be called. */
export function started(): void {
  surroundings?.started();
}

export function storeOf(capability: string): HostStore {
  let store = stores.get(capability);
  if (!store) {
    store = new QueuedStore(capability, (write) => surroundings?.write(write));
    stores.set(capability, store);
    surroundings?.opened(capability);
  }
  return store;
}
