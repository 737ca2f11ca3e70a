import { inspect } from "node:util";

import { textOf } from "../core/index.js";

/** Everything that is wrong with a backend as it was written, one fault a line. */
export class InvalidBackend extends Error {
  override readonly name = "InvalidBackend";

  constructor(readonly faults: string[]) {
    super(faults.join("\n"));
  }
}

/** What an option may be: one of some words, or of a type. */
type Allowed = readonly string[] | "string" | "boolean" | "number" | "array" | "object";

/** Gathers the faults of one place, such as a binding. Plain JavaScript can pass anything. */
export class Faults {
  constructor(
    private readonly place: string,
    readonly all: string[] = [],
  ) {}

  at(what: string, name: string): Faults {
    return new Faults(`${what} ${JSON.stringify(name)}`, this.all);
  }

  add(fault: string): void {
    this.all.push(`${this.place}: ${fault}`);
  }

  /** What `work` gives, or nothing if it throws. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (thrown) {
      this.add(textOf(thrown));
      return undefined;
    }
  }

  /** Each of these lists must hold only strings. */
  texts(lists: Record<string, unknown[]>): void {
    for (const [what, list] of Object.entries(lists)) {
      const others = list.filter((it) => typeof it !== "string");
      for (const other of others) this.add(`${inspect(other)} among its ${what} is not a string`);
    }
  }

  callback(callback: unknown): void {
    if (typeof callback !== "function") this.add("its callback is not a function");
  }

  /** Gives the options that are known and valid. */
  options<T extends object>(options: T, allowed: Record<string, Allowed>): Partial<T> {
    const faultOf = ([key, value]: [string, unknown]): string | undefined => {
      const wanted = Object.hasOwn(allowed, key) ? allowed[key] : undefined;
      if (!wanted) return `it has no option "${key}"; use ${Object.keys(allowed).join(", ")}`;
      const type = Array.isArray(value) ? "array" : typeof value;
      if (typeof wanted === "string" ? type === wanted : wanted.includes(value as string)) return;
      const choice = typeof wanted === "string" ? `of type ${wanted}` : wanted.join(" or ");
      return `its ${key} is ${inspect(value)}; it must be ${choice}`;
    };
    const isObject = typeof options === "object" && options !== null;
    if (!isObject) this.add(`its options are ${inspect(options)}; give an object`);
    const given = Object.entries(isObject ? options : {}).filter(([, it]) => it !== undefined);
    for (const fault of given.map(faultOf)) if (fault) this.add(fault);
    return Object.fromEntries(given.filter((it) => !faultOf(it))) as Partial<T>;
  }
}
