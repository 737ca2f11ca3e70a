// Runs capabilities in unit tests: with no server, no cluster, and a store in memory.

import { Backend } from "../authoring/backend.js";
import type { Capability } from "../authoring/capability.js";
import { compile } from "../authoring/compile.js";
import { DEFAULT_TIMEOUT_SECONDS } from "../core/admission.js";
import { Engine } from "../core/index.js";
import type { AdmissionRequest, Enqueue, Handled, JsonObject, Store } from "../core/index.js";
import { parseExact, stringifyExact } from "../core/json/exact.js";
import { verdictOf } from "../core/outcome.js";
import type { ApiClass } from "../handlers/context.js";
import type { Event } from "../handlers/event.js";
import { Objects, Reads } from "../handlers/reads.js";
import { groupVersionOf } from "../kinds/custom.js";
import { KINDS } from "../kinds/table.js";
import type { AnyObject } from "../kinds/types.js";
import { select, type Match } from "./matching.js";
import { memoryStore } from "./memory.js";
import { MemoryOperator, type Written } from "./operator.js";
import { Pipeline, type Admitted } from "./pipeline.js";

export type { Admitted, Written };

export interface HarnessOptions {
  /** Gives what a callback's `client(api)` is to give, such as a mock. */
  client?: (api?: ApiClass<unknown>) => unknown;
}

/** Any fields of the AdmissionRequest, such as `dryRun`, `userInfo` or `subResource`. */
export type RequestFields = Partial<Omit<AdmissionRequest, "object" | "oldObject">>;

/** What came of a delivery or a run. */
export interface Result extends Written {
  result: "done" | "skipped" | "failed";
  againAfterMs?: number;
  cause?: string;
  /** The failure would not be retried. */
  permanent?: boolean;
  /** What a mapper of `watches` named. */
  enqueued?: Enqueue[];
}

export interface DeliveryFields {
  /** With an update: the object before it. */
  oldObject?: object;
  /** How many times in a row the binding has failed on the object. */
  failures?: number;
}

/** A backend under test. Objects need their `apiVersion` and `kind`. */
export class Harness {
  readonly #runs = new Map<string, number>();

  private constructor(
    private readonly engine: Engine,
    private readonly operator: MemoryOperator,
  ) {}

  /** Takes a backend or a single capability, and runs its `onReady` hooks. */
  static async start(
    subject: Backend | Capability,
    options: HarnessOptions = {},
  ): Promise<Harness> {
    const backend = subject instanceof Backend ? subject : new Backend("backend").add(subject);
    const reads = new Reads();
    const client = (api?: ApiClass<unknown>): Promise<unknown> =>
      options.client
        ? Promise.resolve(options.client(api))
        : Promise.reject(new Error("a unit test has no cluster; give Harness.start a client"));
    const operator = new MemoryOperator((object, exists) => {
      const { kind, namespace = "", name = "" } = requestFor("CREATE", object);
      const objects = reads.find(kind)?.objects;
      if (exists) objects?.set(namespace, name, stringifyExact(object));
      else objects?.remove(namespace, name);
    });
    const engine = new Engine(compile(backend, { reads, client, operator }), {
      store: memoryStore(),
    });
    for (const copy of reads.copies.values()) copy.objects = new Objects();
    await engine.announceReady((capability, cause) => {
      throw new Error(`an onReady hook of "${capability}" failed: ${cause}`);
    });
    return new Harness(engine, operator);
  }

  /** A capability's store, to prepare or to inspect. */
  store(capability: string): Store {
    return this.engine.store(capability);
  }

  /** Puts an object in the cluster, where `read` and `applyChildren` find it. */
  insert(object: object): Promise<void> {
    return new Promise((resolve) => resolve(this.operator.insert(json(object))));
  }

  /** Mutates, then validates, and waits for the hooks after admission. A denial is an answer. */
  async create<T extends object>(
    object: T,
    fields?: RequestFields,
  ): Promise<Admitted<T & AnyObject>> {
    return this.#admit({ ...requestFor("CREATE", object), ...fields });
  }

  async update<T extends object>(
    old: object,
    object: T,
    fields?: RequestFields,
  ): Promise<Admitted<T & AnyObject>> {
    return this.#admit({ ...requestFor("UPDATE", object), oldObject: json(old), ...fields });
  }

  async delete(object: object, fields?: RequestFields): Promise<Admitted<null>> {
    return this.#admit({ ...requestFor("DELETE", object), ...fields });
  }

  /** Gives an object to the watching and reconciling bindings that match. Results are by id. */
  async deliver(
    operation: Event["operation"],
    object: object,
    { oldObject, failures }: DeliveryFields = {},
  ): Promise<Record<string, Result>> {
    const phases = ["PHASE_WATCH", "PHASE_RECONCILE"] as const;
    const [now, before] = [object, oldObject].map((it?: AnyObject) => it?.metadata?.generation);
    const isSameGeneration = now !== undefined && now === before;
    const bindings = select(this.engine.description, [...phases], requestFor(operation, object));
    const woken = bindings.filter((it) => !isSameGeneration || it.updates !== "UPDATES_GENERATION");
    const sent = {
      operation: `OPERATION_${operation}`,
      object: stringifyExact(object),
      oldObject: oldObject && stringifyExact(oldObject),
      failures,
    } as const;
    return this.#each(woken, object, (binding) =>
      this.engine.handle({ ...sent, binding }, this.#options),
    );
  }

  /** The same for the finalizing bindings. */
  async finalize(object: object): Promise<Record<string, Result>> {
    const bindings = select(
      this.engine.description,
      ["PHASE_FINALIZE"],
      requestFor("UPDATE", object),
    );
    const sent = { object: stringifyExact(object) };
    return this.#each(bindings, object, (binding) =>
      this.engine.finalize({ ...sent, binding }, this.#options),
    );
  }

  /** Runs the schedule `CAPABILITY/NAME` once, now. */
  async runSchedule(schedule: string): Promise<Result> {
    const number = (this.#runs.get(schedule) ?? 0) + 1;
    this.#runs.set(schedule, number);
    const run = { schedule, number, due: new Date().toISOString() };
    return resultOf(await this.engine.run(run, this.#options));
  }

  async #each(
    bindings: Match[],
    object: object,
    deliver: (binding: Match) => Promise<Handled>,
  ): Promise<Record<string, Result>> {
    const results: Record<string, Result> = {};
    for (const binding of bindings) {
      const written = this.operator.open(binding.id, binding.owns ?? [], json(object));
      results[binding.id] = { ...resultOf(await deliver(binding)), ...written };
    }
    return results;
  }

  get #options(): { deadline: number } {
    const seconds = this.engine.description.settings?.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
    return { deadline: Date.now() + seconds * 1000 };
  }

  async #admit<T>(request: AdmissionRequest): Promise<Admitted<T>> {
    const admitted = await new Pipeline(this.engine, request, () => this.#options.deadline).admit();
    await this.engine.settled();
    return admitted as Admitted<T>;
  }
}

function resultOf(handled: Handled): Result {
  const againAfterMs = handled.done?.againAfterMillis;
  const cause = handled.failure?.cause;
  return {
    result: verdictOf(handled),
    ...(againAfterMs && { againAfterMs }),
    ...(cause && { cause }),
    ...(handled.failure?.permanent && { permanent: true }),
    ...(handled.enqueue && { enqueued: handled.enqueue }),
  };
}

function json(object: object): JsonObject {
  return parseExact(stringifyExact(object)) as JsonObject;
}

function requestFor(operation: AdmissionRequest["operation"], given: object): AdmissionRequest {
  const object = json(given);
  const { apiVersion, kind, metadata } = object as AnyObject;
  if (!apiVersion || !kind) throw new TypeError("the object needs an apiVersion and a kind");
  const { group, version } = groupVersionOf(apiVersion);
  // Bindings match an object by its kind, so a guess does no harm.
  const known = KINDS.find((it) => it.group === group && it.kind === kind);
  return {
    uid: "test",
    operation,
    kind: { group, version, kind },
    resource: { group, version, resource: known?.resource ?? `${kind.toLowerCase()}s` },
    name: metadata?.name,
    namespace: metadata?.namespace,
    userInfo: { username: "admin", groups: ["system:masters"] },
    dryRun: false,
    ...(operation === "DELETE" ? { object: null, oldObject: object } : { object, oldObject: null }),
  };
}
