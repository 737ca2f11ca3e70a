// Joins kinds, subresources and events into targets, by the rules of `when` in a module's files.

import { field, type Operation, type Target } from "../core/index.js";
import type { EventName, KindInfo } from "../kinds/shape.js";
import type { Faults } from "./faults.js";
import type * as written from "./when.js";

type Declared = Pick<written.Declared, "action" | "terms">;

/** These change a Pod's containers without an update of the Pod itself. */
const POD_SIDE_DOORS = ["ephemeralcontainers", "resize"];
const WRITES: EventName[] = ["create", "update"];
const CHANGES: EventName[] = [...WRITES, "delete"];

export function targetsOf(declared: Declared, kinds: KindInfo[], faults: Faults): Target[] {
  const { subresources } = declared.terms;
  return (subresources.length > 0 ? subresources : [""]).flatMap((subresource) => {
    const targets = kinds.flatMap((kind) => targetsOfKind(declared, kind, subresource));
    if (targets.length === 0 && kinds.length > 0) {
      const events = new Set(kinds.flatMap((kind) => possible(declared, kind, subresource)));
      const what = subresource === "" ? "the object itself" : `the subresource "${subresource}"`;
      const seen = events.size > 0 ? `only ${[...events].join(", ")}` : "no event";
      faults.add(`it can never match: ${declared.action} sees ${seen} of ${what}`);
    }
    return targets;
  });
}

function targetsOfKind(declared: Declared, info: KindInfo, subresource: string): Target[] {
  const reachable = possible(declared, info, subresource);
  const events = wanted(declared, info, subresource).filter((it) => reachable.includes(it));
  if (events.length === 0) return [];
  const { group, version, kind, resource } = info;
  const own = { group, version, kind, resource, subresource, operations: events.map(operationOf) };
  const isPod = ["", "*"].includes(group) && ["Pod", "*"].includes(kind);
  const guards = declared.action === "validate" && subresource === "" && events.includes("update");
  const pod = { group: "", version, kind: "Pod", resource: "pods" };
  const doors = isPod && guards ? POD_SIDE_DOORS : [];
  const operations = [operationOf("update")];
  return [...doors.map((door) => ({ ...pod, subresource: door, operations })), own];
}

function wanted({ action, terms }: Declared, info: KindInfo, subresource: string): EventName[] {
  // A finalizer follows its object from creation to deletion, whatever the events.
  if (terms.events.length > 0 && action !== "finalize") return [...new Set(terms.events)];
  if (action === "watch") return CHANGES;
  // Most of a Pod or Job cannot change, and trying fails the whole update.
  const isImmutable = ["/Pod", "batch/Job"].includes(`${info.group}/${info.kind}`);
  return action === "mutate" && isImmutable && ["", "*"].includes(subresource)
    ? ["create"]
    : WRITES;
}

function possible({ action }: Declared, info: KindInfo, subresource: string): EventName[] {
  let events: EventName[] = [...CHANGES, "connect"];
  if (subresource === "") events = CHANGES;
  else if (action !== "mutate" && action !== "validate") events = [];
  else if (subresource !== "*" && info.subresources) {
    events = field(info.subresources, subresource)?.events ?? [];
  }
  return events.filter((event) => action !== "mutate" || WRITES.includes(event));
}

function operationOf(event: EventName): Operation {
  return `OPERATION_${event.toUpperCase() as Uppercase<EventName>}`;
}
