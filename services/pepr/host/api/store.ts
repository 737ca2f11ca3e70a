import { equals } from "ramda";

import type { HostStore } from "../runtime/seam.js";

type Contents = Record<string, string>;
type Listener = (contents: Contents) => unknown;

/** Pepr's listeners see each key behind this. */
const LISTED_AS = "v2-";
/** Sets the keys of `ScheduleStore` apart from those of `Store`. */
const SCHEDULE_PREFIX = "pepr.dev/schedule-store/";

let isLoading = true;

/** A module may read its store as it loads, and finds nothing. Once callbacks run, that is an error. */
export function endLoading(): void {
  isLoading = false;
}

/** A capability's `Store` and `ScheduleStore`. */
export function storesOver(host: () => HostStore): [PeprStore, PeprStore] {
  return [new PeprStore(host, ""), new PeprStore(host, SCHEDULE_PREFIX)];
}

/** The methods are properties, because modules take them off the store. */
export class PeprStore {
  readonly #host: () => HostStore;
  readonly #prefix: string;

  constructor(host: () => HostStore, prefix: string) {
    this.#host = host;
    this.#prefix = prefix;
  }

  /** As under Pepr, an empty value reads as null. */
  getItem = (key: string): string | null => {
    const host = this.#host();
    if (isLoading && !host.ready) return null;
    return host.get(this.#prefix + key) || null;
  };

  setItem = (key: string, value: string): void => void this.#set(key, value);

  removeItem = (key: string): void => void this.#host().remove(this.#prefix + key);

  setItemAndWait = async (key: string, value: string): Promise<string> => {
    await this.#set(key, value);
    return "ok";
  };

  removeItemAndWait = async (key: string): Promise<string> => {
    await this.#host().remove(this.#prefix + key);
    return "ok";
  };

  clear = (): void => {
    const host = this.#host();
    const keys = host.ready ? Array.from(host.entries(), ([key]) => key) : [];
    const own = keys.filter((key) => this.#owns(key));
    if (this.#prefix === "" && own.length === keys.length) void host.clear();
    else for (const key of own) void host.remove(key);
  };

  onReady = (listener: Listener): void => {
    this.#host().onReady(() => listener(this.#contents()));
  };

  subscribe = (listener: Listener): (() => void) => {
    let last: Contents | undefined;
    return this.#host().subscribe(() => {
      const contents = this.#contents();
      // Or a listener that writes what is already there would never rest.
      if (equals(contents, last)) return undefined;
      last = contents;
      return listener({ ...contents });
    });
  };

  #set(key: string, value: unknown): Promise<void> {
    return this.#host().set(this.#prefix + key, String(value ?? ""));
  }

  #owns(key: string): boolean {
    return key.startsWith(SCHEDULE_PREFIX) === (this.#prefix !== "");
  }

  #contents(): Contents {
    const contents: Contents = {};
    for (const [key, value] of this.#host().entries()) {
      if (this.#owns(key)) contents[LISTED_AS + key.slice(this.#prefix.length)] = value;
    }
    return contents;
  }
}
