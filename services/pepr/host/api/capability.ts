import {
  type GenericClass,
  type GroupVersionKind,
  modelToGroupVersionKind,
} from "kubernetes-fluent-client";

import { storeOf } from "../runtime/seam.js";
import { type Chain, startChain } from "./chain.js";
import { withoutSlashes } from "./hosting/names.js";
import { type PeprStore, storesOver } from "./store.js";
import type { Binding, Schedule } from "./types.js";

/** The methods are properties, because modules take them off: `const { When } = capability`. */
export class Capability {
  readonly name: string;
  readonly description: string;
  readonly namespaces: string[];
  readonly bindings: Binding[] = [];
  readonly schedules: Schedule[] = [];
  readonly Store: PeprStore;
  readonly ScheduleStore: PeprStore;

  constructor(config: { name: string; description?: string; namespaces?: string[] }) {
    this.name = config.name;
    this.description = config.description ?? "";
    this.namespaces = config.namespaces ?? [];
    [this.Store, this.ScheduleStore] = storesOver(() => storeOf(withoutSlashes(this.name)));
  }

  get hasSchedule(): boolean {
    return this.schedules.length > 0;
  }

  When = (model: GenericClass, kind?: GroupVersionKind): Chain => {
    if (!model) throw new Error("When() got no kind: check the name after `a.`, or its import");
    const known: GroupVersionKind | undefined = kind ?? modelToGroupVersionKind(model.name);
    if (!known) {
      throw new Error(
        `When(${model.name}) does not know that kind: call RegisterKind for it first, ` +
          "or give { group, version, kind } as the second argument",
      );
    }
    return startChain(model, known, this.bindings);
  };

  OnSchedule = (schedule: Schedule): void => {
    this.schedules.push({ ...schedule });
  };
}
