// An operator's writes in memory, by the watcher's rules.

import { isDeepStrictEqual } from "node:util";

import { field, isObject, setField, type Json, type JsonObject } from "../core/index.js";
import { groupVersionOf } from "../kinds/custom.js";
import type { AnyObject, Condition } from "../kinds/types.js";
import { WriteError } from "../operators/transport.js";
import type { OperatorTransport, RecordedEvent, Subject } from "../operators/transport.js";

/** What one delivery wrote. A field is left out if there was no such write. */
export interface Written {
  /** Children as they were applied, with their namespace and owner. */
  applied?: AnyObject[];
  deleted?: AnyObject[];
  /** The objects that hold the names of wanted children. */
  conflicts?: AnyObject[];
  /** The whole status afterwards. */
  status?: AnyObject;
  events?: RecordedEvent[];
}

type Request<Name extends keyof OperatorTransport> = Parameters<OperatorTransport[Name]>[0];
type Owner = Pick<Subject, "kind" | "name" | "uid"> & { controller?: boolean };

interface Open {
  object: AnyObject;
  owns: { group: string; kind: string }[];
  written: Written;
}

/** Its methods are async, as the real ones reject and never throw. */
/* eslint-disable @typescript-eslint/require-await */
export class MemoryOperator implements OperatorTransport {
  /** With the binding that applied each. One that a test inserted counts as any binding's. */
  readonly #objects = new Map<string, { object: AnyObject; binding?: string }>();
  readonly #open = new Map<string, Open>();

  /** `onChange` learns of each object that is stored, or that is gone. */
  constructor(private readonly onChange: (object: AnyObject, exists: boolean) => void) {}

  insert(object: AnyObject, binding?: string): void {
    this.#objects.set(keyOf(object), { object, binding });
    this.onChange(object, true);
  }

  /** Gives what the delivery of `object` to `binding` will have written. */
  open(binding: string, owns: Open["owns"], object: AnyObject): Written {
    const written = {};
    const { namespace = "", name = "" } = object.metadata ?? {};
    this.#open.set(`${binding} ${namespace}/${name}`, { object, owns, written });
    return written;
  }

  async applyChildren({ subject, children }: Request<"applyChildren">): Promise<string[]> {
    const { object: owner, written } = this.#delivery(subject);
    const wanted = children.map((it) => childOf(it, subject));
    if (owner.metadata?.deletionTimestamp) return wanted.map((it) => JSON.stringify(it));
    const faults = [];
    for (const child of wanted) {
      const present = this.#objects.get(keyOf(child))?.object;
      if (present && !isControlledBy(present, subject)) {
        (written.conflicts ??= []).push(present);
        const holder = controllerOf(present);
        const whose = holder ? `belongs to the ${holder.kind} ${holder.name}` : "has no owner";
        faults.push(`the ${child.kind} ${child.metadata?.name} ${whose}, and is left alone`);
        continue;
      }
      (written.applied ??= []).push(child);
      this.insert({ ...child, status: present?.status as unknown }, subject.binding);
    }
    const kept = wanted.map(keyOf);
    this.#prune(subject, kept);
    if (faults.length > 0) throw new WriteError("conflict", faults.join("; "));
    return kept.map((key) => JSON.stringify(this.#objects.get(key)?.object));
  }

  async updateStatus({ subject, status, conditions }: Request<"updateStatus">): Promise<void> {
    const { object, written } = this.#delivery(subject);
    const before = (written.status ?? object.status ?? {}) as JsonObject;
    const patch = JSON.parse(status || "{}") as Json;
    if (!isObject(patch)) throw new WriteError("refused", "the status is not a JSON object");
    const after = mergePatched(before, patch) as AnyObject;
    const listOf = (it: AnyObject) => (it.conditions ?? []) as Condition[];
    for (const wanted of conditions) {
      const same = listOf(before).find((it) => it.type === wanted.type);
      const since = same?.status === wanted.status ? same.lastTransitionTime : undefined;
      const condition = {
        ...(wanted as Condition),
        lastTransitionTime: since ?? new Date().toISOString().replace(/\.\d+/, ""),
        ...(subject.generation > 0 && { observedGeneration: subject.generation }),
      };
      const all = listOf(after);
      const place = all.findIndex((it) => it.type === wanted.type);
      after.conditions = place < 0 ? [...all, condition] : all.with(place, condition);
    }
    if (!isDeepStrictEqual(before, after)) written.status = after;
  }

  async recordEvent({ subject, warning, reason, message }: Request<"recordEvent">): Promise<void> {
    (this.#delivery(subject).written.events ??= []).push({ warning, reason, message });
  }

  #prune(subject: Subject, kept: string[]): void {
    const { owns, written } = this.#delivery(subject);
    for (const [key, { object, binding = subject.binding }] of this.#objects) {
      const { group } = groupVersionOf(object.apiVersion ?? "");
      const isOwned = owns.some((it) => it.group === group && it.kind === object.kind);
      const isOwn = isOwned && binding === subject.binding && isControlledBy(object, subject);
      if (!isOwn || kept.includes(key)) continue;
      (written.deleted ??= []).push(object);
      this.#objects.delete(key);
      this.onChange(object, false);
    }
  }

  #delivery({ binding, namespace, name }: Subject): Open {
    const open = this.#open.get(`${binding} ${namespace}/${name}`);
    if (!open) throw new WriteError("gone", `${name} was not delivered to ${binding}`);
    return open;
  }
}

function childOf(json: string, subject: Subject): AnyObject {
  const child = JSON.parse(json, (_, it: unknown) => it ?? undefined) as AnyObject;
  delete child.status;
  const { apiVersion, kind, name, uid, namespace: home } = subject;
  const { name: own, namespace = home } = child.metadata ?? {};
  if (!own) throw new WriteError("refused", `a ${child.kind} has no metadata.name`);
  if (home && namespace !== home) {
    const fault = `is in the namespace ${namespace}, and must be in its owner's, ${home}`;
    throw new WriteError("refused", `the ${child.kind} ${own} ${fault}`);
  }
  const owner = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  const ownerReferences = [...ownersOf(child).filter((it) => !it.controller), owner];
  const metadata = { ...child.metadata, ...(namespace && { namespace }), ownerReferences };
  return { ...child, metadata };
}

function keyOf({ apiVersion = "", kind, metadata }: AnyObject): string {
  return [groupVersionOf(apiVersion).group, kind, metadata?.namespace, metadata?.name].join("/");
}

function ownersOf({ metadata }: AnyObject): Owner[] {
  return (metadata as { ownerReferences?: Owner[] } | undefined)?.ownerReferences ?? [];
}

function controllerOf(object: AnyObject): Owner | undefined {
  return ownersOf(object).find((it) => it.controller);
}

/** The objects of a test may have no uid. */
function isControlledBy(object: AnyObject, { kind, name, uid, namespace }: Subject): boolean {
  const owner = controllerOf(object);
  const isNear = !namespace || object.metadata?.namespace === namespace;
  return isNear && owner?.kind === kind && owner.name === name && (owner.uid || "") === uid;
}

/** RFC 7386. */
function mergePatched(target: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const made = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete made[key];
    else setField(made, key, mergePatched(field(made, key), value));
  }
  return made;
}
