// The writes of one delivery. They are made in the order in which they were asked for.

import type { ClusterKind, Scope } from "../core/index.js";
import { stringifyExact } from "../core/json/exact.js";
import { groupVersionOf } from "../kinds/custom.js";
import type { AnyObject, BaseObject } from "../kinds/types.js";
import { WriteError } from "./transport.js";
import type { OperatorTransport, RecordedEvent, Subject, WantedCondition } from "./transport.js";

/** What a binding has declared. */
export interface Rights {
  id: string;
  owns: ClusterKind[];
  writesStatus: boolean;
}

export class Writes {
  readonly #subject: Subject;
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly rights: Rights,
    { apiVersion = "", kind = "", metadata = {} }: AnyObject,
    private readonly scope: Scope,
    private readonly transport?: OperatorTransport,
  ) {
    const { namespace = "", name = "", uid = "", generation = 0 } = metadata;
    this.#subject = { binding: rights.id, apiVersion, kind, namespace, name, uid, generation };
  }

  async applyChildren(given: BaseObject[]): Promise<AnyObject[]> {
    if (!Array.isArray(given)) throw new TypeError("applyChildren takes a list of objects");
    for (const child of given) this.#checkOwned(child);
    if (this.rights.owns.length === 0) this.#refuse("apply children", ".owns(KIND)", "reconcile");
    const request = { ...this.#envelope, children: given.map(stringifyExact) };
    const applied = await this.#inTurn((it) => it.applyChildren(request));
    return applied.map((it) => JSON.parse(it) as AnyObject);
  }

  async updateStatus(patch: object | undefined, conditions: WantedCondition[]): Promise<void> {
    if (!this.rights.writesStatus) {
      this.#refuse("write status", ".writesStatus()", "reconcile or finalize");
    }
    const status = patch === undefined ? "" : stringifyExact(patch);
    await this.#inTurn((it) => it.updateStatus({ ...this.#envelope, status, conditions }));
  }

  recordEvent(event: RecordedEvent): Promise<void> {
    return this.#inTurn((it) => it.recordEvent({ ...this.#envelope, ...event }));
  }

  /** Waits for those that were begun, awaited or not. */
  async ended(): Promise<void> {
    for (let last; last !== this.#last;) await (last = this.#last);
  }

  get #envelope() {
    return { subject: this.#subject, trace: this.scope.trace };
  }

  #checkOwned({ apiVersion, kind }: BaseObject): void {
    if (!apiVersion || !kind) throw new WriteError("refused", "a child needs apiVersion and kind");
    const { group } = groupVersionOf(apiVersion);
    if (this.rights.owns.some((it) => it.group === group && it.kind === kind)) return;
    this.#refuse(`apply a ${kind}`, `.owns("${apiVersion}/${kind}")`, "reconcile");
  }

  #refuse(write: string, declaration: string, action: string): never {
    const cure = `put ${declaration} before ${action}`;
    throw new WriteError("refused", `${this.rights.id} may not ${write}; ${cure}`);
  }

  #inTurn<T>(write: (transport: OperatorTransport) => Promise<T>): Promise<T> {
    const result = this.#last.then(() => {
      // A callback that was given up on must not undo the work of its retry.
      this.scope.signal.throwIfAborted();
      if (this.transport) return write(this.transport);
      throw new WriteError("unavailable", "it needs the watcher; set POSTERN_WATCHER to its URL");
    });
    this.#last = result.catch(() => undefined);
    return result;
  }
}
