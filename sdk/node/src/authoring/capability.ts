import type { AccessRule } from "../core/index.js";
import type { Context } from "../handlers/context.js";
import type { Run } from "../handlers/event.js";
import type { CustomKind } from "../kinds/custom.js";
import type { CustomResourceDefinition } from "../kinds/definition.js";
import type { Kind, TypeOf } from "../kinds/kind.js";
import { termsOf, When, type Declared } from "./when.js";

export interface CapabilityOptions {
  /** Says what it is for, to people. */
  description?: string;
  /** Bounds every binding to these namespaces. */
  namespaces?: string[];
  /** It uses `store`, and so needs the watcher. */
  store?: boolean;
}

/** Give `everySeconds` or `cron`. Progress is kept under the name, and survives a restart. */
export interface ScheduleOptions {
  name: string;
  everySeconds?: number;
  /** Five fields, in UTC. */
  cron?: string;
  /** No run is due before this time. */
  startTime?: Date;
  /** Stops after this many runs. */
  completions?: number;
}

/** A named group of bindings and schedules, which share a store. */
export class Capability {
  /** @internal */
  readonly declared = {
    bindings: [] as Declared[],
    schedules: [] as { options: ScheduleOptions; callback: (run: Run) => unknown }[],
    onReady: [] as ((context: Context) => unknown)[],
    definitions: [] as (CustomKind<unknown> | CustomResourceDefinition)[],
    reads: [] as Kind[],
    needs: [] as { kind: Kind; verbs: string[]; subresource?: string }[],
    rules: [] as AccessRule[],
  };

  constructor(
    /** Unique in the module, and the name of its store: lower-case letters, digits and `-`. */
    readonly name: string,
    readonly options: CapabilityOptions = {},
  ) {}

  /** Begins a binding. */
  when<K extends Kind>(kind: K): When<TypeOf<K>> {
    return new When(this.declared.bindings, termsOf(kind));
  }

  /** Runs `callback` by the clock, on one replica. A run that fails is not repeated. */
  schedule(options: ScheduleOptions, callback: (run: Run) => unknown): this {
    this.declared.schedules.push({ options, callback });
    return this;
  }

  /** Runs once in every replica, when the store, if used, can be read. Requests do not wait. */
  onReady(hook: (context: Context) => unknown): this {
    this.declared.onReady.push(hook);
    return this;
  }

  /** Brings these definitions: `postern dev` and the chart install them, and their kinds are known. */
  defines(...kinds: (CustomKind<unknown> | CustomResourceDefinition)[]): this {
    this.declared.definitions.push(...kinds);
    return this;
  }

  /** Says that it uses `read` or `readAll` on these kinds. The watcher refuses any other. */
  reads(...kinds: Kind[]): this {
    this.declared.reads.push(...kinds);
    return this;
  }

  /** Says what it does to a kind through `client`, for its RBAC rules. */
  needs(kind: Kind, verbs: string[], { subresource }: { subresource?: string } = {}): this {
    this.declared.needs.push({ kind, verbs, subresource });
    return this;
  }

  /** The same with any RBAC rule. */
  needsRule(rule: AccessRule): this {
    this.declared.rules.push(rule);
    return this;
  }
}
