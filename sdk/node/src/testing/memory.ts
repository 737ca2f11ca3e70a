// A store in memory, with the rules and default limits of the real one.

import { once } from "node:events";

import { StoreError, type Entry, type KeyRequest, type StoreTransport } from "../core/index.js";

const LONGEST_KEY = 1 << 10;
const LONGEST_VALUE = 1 << 20;

/** Its one client sees its own writes, so a subscription has nothing to tell. */
export function memoryStore(): StoreTransport {
  const stores = new Map<string, Map<string, Entry>>();
  let version = 1;
  const storeOf = (capability: string): Map<string, Entry> => {
    const entries = stores.get(capability) ?? new Map<string, Entry>();
    stores.set(capability, entries);
    return entries;
  };
  const read = ({ capability, key }: Pick<KeyRequest, "capability" | "key">): Entry => {
    if (key === "" || Buffer.byteLength(key) > LONGEST_KEY) refuse("a key has 1 to 1,024 bytes");
    const entry = storeOf(capability).get(key);
    return entry && (entry.expiresUnixMillis || Infinity) > Date.now() ? entry : { key, version };
  };
  const write = (request: KeyRequest, value?: string, expiry?: number): Entry => {
    if (Buffer.byteLength(value ?? "") > LONGEST_VALUE) refuse("a value is at most 1 MiB");
    const expiresUnixMillis = expiry ?? (request.ttlMillis && Date.now() + request.ttlMillis);
    const entry = { key: read(request).key, value, version: (version += 1), expiresUnixMillis };
    if (!request.dryRun) storeOf(request.capability).set(entry.key, entry);
    return entry;
  };
  const soon = <T>(work: () => T): Promise<T> => Promise.resolve().then(work);

  return {
    set: (request) => soon(() => ({ entry: write(request, request.value) })),
    remove: (request) => soon(() => ({ entry: write(request) })),
    clear: ({ capability, dryRun }) =>
      soon(() => {
        const keys = [...storeOf(capability).keys()];
        const removed = keys.filter((key) => read({ capability, key }).value !== undefined).length;
        if (!dryRun) stores.delete(capability);
        return { removed, version };
      }),
    compareAndSet: (request) =>
      soon(() => {
        const swapped = read(request).value === request.expected;
        return { swapped, entry: swapped ? write(request, request.value) : read(request) };
      }),
    increment: (request) =>
      soon(() => {
        const present = read(request);
        const value = present.value ?? "0";
        const expiresUnixMillis =
          present.value === undefined ? undefined : present.expiresUnixMillis;
        if (!/^[-+]?\d+$/.test(value)) refuse("the key holds no integer");
        const sum = Number(value) + request.delta;
        return { sum, entry: write(request, String(sum), expiresUnixMillis) };
      }),
    async *subscribe(_, signal) {
      yield { reset: true, entries: [], complete: true, version: 1 };
      await once(signal, "abort");
    },
  };
}

function refuse(message: string): never {
  throw new StoreError("refused", message);
}
