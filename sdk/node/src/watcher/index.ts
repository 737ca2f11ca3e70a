import type { Log, StoreTransport } from "../core/index.js";
import type { Reads } from "../handlers/reads.js";
import type { Config } from "../process/config.js";
import { TlsFiles } from "../process/tls-files.js";
import { followKind } from "./cluster.js";
import { Replica } from "./replica.js";
import { Replicas } from "./replicas.js";
import { storeOver } from "./store.js";

/** Begins to feed `reads`, and gives the way to the store. */
export function connect({ watchers, tls }: Config, reads: Reads, log: Log): StoreTransport {
  const files = tls && new TlsFiles(tls, log);
  const replicas = new Replicas(watchers.map((url) => new Replica(url, files)));
  for (const copy of reads.copies.values()) followKind(replicas, copy, log);
  return storeOver(replicas);
}
