import type { Log, StoreTransport } from "../core/index.js";
import type { Reads } from "../handlers/reads.js";
import type { OperatorTransport } from "../operators/transport.js";
import type { Config } from "../process/config.js";
import { TlsFiles } from "../process/tls-files.js";
import { followKind } from "./cluster.js";
import { operatorOver } from "./operator.js";
import { Replica } from "./replica.js";
import { Replicas } from "./replicas.js";
import { storeOver } from "./store.js";

export interface Watcher {
  store: StoreTransport;
  operator: OperatorTransport;
  /** Begins to feed the copies. */
  feed(reads: Reads): void;
}

export function connect({ watchers, tls }: Config, log: Log): Watcher {
  const files = tls && new TlsFiles(tls, log);
  const replicas = new Replicas(watchers.map((url) => new Replica(url, files)));
  return {
    store: storeOver(replicas),
    operator: operatorOver(replicas),
    feed: (reads) => reads.copies.forEach((copy) => followKind(replicas, copy, log)),
  };
}
