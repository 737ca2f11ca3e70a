// Merges what a subscription brings with the answers to this process's own writes.

import type { Entry } from "./transport.js";

/** Each change gives the keys that it may have touched. */
export class Contents {
  /** Every change up to here is in. It is absent before the first snapshot. */
  version?: number;
  #entries = new Map<string, Entry>();
  /** The keys whose entries mark a removal that the subscription has yet to pass. */
  readonly #marks = new Set<string>();
  /** This process has cleared every entry up to here. */
  #cleared = 0;

  get(key: string): string | undefined {
    const entry = this.#entries.get(key);
    const expired = entry?.expiresUnixMillis && entry.expiresUnixMillis <= Date.now();
    return expired ? undefined : entry?.value;
  }

  /** It may include keys that are absent. */
  keys(): string[] {
    return [...this.#entries.keys()];
  }

  /** Takes a key's state, unless a newer one is known. */
  put(entry: Entry): string[] {
    const known = this.#entries.get(entry.key)?.version ?? 0;
    if (entry.version <= Math.max(known, this.version ?? 0, this.#cleared)) return [];
    this.#entries.set(entry.key, entry);
    if (entry.value === undefined) this.#marks.add(entry.key);
    else this.#marks.delete(entry.key);
    return [entry.key];
  }

  clearUpTo(version: number): string[] {
    this.#cleared = Math.max(this.#cleared, version);
    return this.#dropUpTo(version, this.keys());
  }

  /** Takes the changes up to `version`. */
  advance(entries: Entry[], version: number): string[] {
    const touched = entries.flatMap((entry) => this.put(entry));
    this.version = Math.max(version, this.version ?? 0);
    this.#dropUpTo(version, [...this.#marks]);
    return touched;
  }

  /** Takes a snapshot, and keeps only those own writes that came after it. */
  replace(entries: Entry[], version: number): string[] {
    // After the store was restored from a backup, the versions known here mean nothing.
    const wentBack = version < (this.version ?? 0);
    if (wentBack) this.#cleared = 0;
    const former = this.keys();
    this.#dropUpTo(wentBack ? Infinity : version, former);
    this.version = 0;
    return [...former, ...this.advance(entries, version)];
  }

  #dropUpTo(version: number, keys: string[]): string[] {
    const old = keys.filter((key) => (this.#entries.get(key)?.version ?? 0) <= version);
    for (const key of old) {
      this.#entries.delete(key);
      this.#marks.delete(key);
    }
    return old;
  }
}
