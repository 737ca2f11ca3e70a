// What all calls share: the callbacks by id, the stores, and the means to run them.

import type {
  AdmittingBinding,
  CapabilityDefinition,
  Definition,
  DeliveringBinding,
  ScheduleDefinition,
} from "./definition.js";
import type { StaleReads } from "./freshness.js";
import type { EngineOptions, Log, Tracer } from "./host.js";
import type { TraceContext } from "./messages.js";
import { Runner, type Launch } from "./runner.js";
import { Scope } from "./scope.js";
import { StoreLink } from "./store/link.js";
import { Store, type StoreOptions } from "./store/store.js";

export type Table<T> = Map<string, T & { capability: string }>;

const DEFAULT_CONCURRENCY = 128;
const atOnce: Launch = (job) => {
  job.begin();
};

export class Workshop {
  readonly mutations: Table<AdmittingBinding> = new Map();
  readonly validations: Table<AdmittingBinding> = new Map();
  readonly handlers: Table<DeliveringBinding> = new Map();
  readonly finalizers: Table<DeliveringBinding> = new Map();
  readonly schedules: Table<ScheduleDefinition> = new Map();
  /** Of the capabilities that use a store. It is absent where there is no watcher. */
  readonly links = new Map<string, StoreLink | undefined>();
  readonly runner: Runner;
  readonly tracer?: Tracer;
  readonly log: Log;

  constructor(
    readonly definition: Definition,
    options: EngineOptions,
  ) {
    this.runner = new Runner(options.concurrency ?? DEFAULT_CONCURRENCY, options.launch ?? atOnce);
    this.tracer = options.tracer;
    this.log = options.log ?? (() => undefined);
    for (const capability of definition.capabilities) {
      this.#register(capability);
      const { name, usesStore } = capability;
      if (usesStore)
        this.links.set(name, options.store && new StoreLink(name, options.store, this.log));
    }
  }

  scope(capability?: string, trace: TraceContext = {}, deadline = Infinity, dryRun = false): Scope {
    return new Scope(trace, deadline, dryRun, ({ staleReads }) =>
      this.store(capability, { trace, dryRun }, staleReads),
    );
  }

  /** A capability's store, or one whose every use says why there is none. */
  store(capability: string | undefined, options?: StoreOptions, staleReads?: StaleReads): Store {
    if (capability === undefined) {
      return new Store("a hook around admission belongs to no capability, and so has no store");
    }
    const absence = this.links.has(capability)
      ? "the store needs the watcher; set POSTERN_WATCHER to its URL"
      : `the capability "${capability}" has no store; give it the option { store: true }`;
    return new Store(this.links.get(capability) ?? absence, options, staleReads);
  }

  #register({ name: capability, bindings, schedules = [] }: CapabilityDefinition): void {
    const add = <T extends { name: string }>(table: Table<T>, entry: T): void => {
      table.set(`${capability}/${entry.name}`, { ...entry, capability });
    };
    for (const binding of bindings) {
      switch (binding.phase) {
        case "PHASE_MUTATE":
        case "PHASE_VALIDATE":
          add(binding.phase === "PHASE_MUTATE" ? this.mutations : this.validations, binding);
          break;
        default:
          add(binding.phase === "PHASE_FINALIZE" ? this.finalizers : this.handlers, binding);
      }
    }
    for (const schedule of schedules) add(this.schedules, schedule);
  }
}
