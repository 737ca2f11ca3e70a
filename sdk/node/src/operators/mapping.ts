// Which objects to reconcile when a related one changes.

import type { Enqueue, MaybePromise } from "../core/index.js";
import type { Context } from "../handlers/context.js";
import type { AnyObject } from "../kinds/types.js";

export interface Reference {
  name: string;
  /** The default is that of the related object. */
  namespace?: string;
}

export type Mapper<T> = (related: T, context: Context) => MaybePromise<Reference[] | undefined>;

/** `states` are the related object's new and old, so that what it no longer names is woken too. */
export async function mapped(
  mapper: Mapper<AnyObject>,
  states: AnyObject[],
  context: Context,
  target: { binding: string; isClusterScoped: boolean },
): Promise<Enqueue[]> {
  const { binding, isClusterScoped } = target;
  const found = new Map<string, Enqueue>();
  for (const related of states) {
    const references = (await mapper(related, context)) ?? [];
    if (!Array.isArray(references) || references.some((it) => typeof it?.name !== "string")) {
      throw new TypeError("a mapper must return a list of { name, namespace }");
    }
    for (const { name, namespace: given } of references) {
      const namespace = isClusterScoped ? "" : (given ?? related.metadata?.namespace ?? "");
      found.set(`${namespace}/${name}`, { binding, namespace, name });
    }
  }
  return [...found.values()];
}
