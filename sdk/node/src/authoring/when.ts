// A binding as a sentence: a filter, then one or more actions.

import type { MaybePromise } from "../core/index.js";
import type { Event } from "../handlers/event.js";
import type { Mutation, Request } from "../handlers/request.js";
import type { Verdict } from "../handlers/verdict.js";
import type { Kind, TypeOf } from "../kinds/kind.js";
import type { EventName } from "../kinds/shape.js";
import type { AnyObject } from "../kinds/types.js";
import type { Mapper } from "../operators/mapping.js";

export type OnError = "reject" | "audit" | "ignore";

export interface ActionOptions {
  /** For messages, metrics and exceptions. The default is like `mutate-pod`. */
  name?: string;
}

export interface AdmitOptions extends ActionOptions {
  /** What becomes of its denials and changes. The default enforces them. */
  mode?: "enforce" | "warn" | "audit";
  /** What its failure does to the request. The default is the module's setting. */
  onError?: OnError;
  /** Makes no allowance for an existing violation, or for an immutable field. */
  strict?: boolean;
  /** How much its findings matter, in reports. */
  severity?: "info" | "low" | "medium" | "high" | "critical";
  /** Groups its findings in reports. */
  category?: string;
}

export interface MutateOptions extends AdmitOptions {
  /** Runs it once more if it, or a later mutation of this backend, changes the object. */
  reinvoke?: boolean;
}

export interface ReconcileOptions extends ActionOptions {
  /** Which calls wait for each other. The default is those for one object. */
  queue?: "object" | "kindAndNamespace" | "kind" | "global";
}

export interface FinalizeOptions extends ActionOptions {
  /** Such as `example.com/cleanup`, in place of the module's own. */
  finalizer?: string;
}

export interface Related {
  kind: Kind;
  mapper: Mapper<AnyObject>;
}

/** What an operator's binding declares. */
export interface Operating {
  owns?: Kind[];
  watches?: Related[];
  writesStatus?: boolean;
  updates?: "all" | "generation";
}

/** A filter as it was written. */
export interface Terms {
  kind: Kind;
  events: EventName[];
  subresources: string[];
  names: string[];
  nameRegexes: (string | RegExp)[];
  namespaces: string[];
  namespaceRegexes: (string | RegExp)[];
  labels: [string, string][];
  annotations: [string, string][];
  deleting?: boolean;
  operating: Operating;
}

/** All objects of a kind. */
export function termsOf(kind: Kind): Terms {
  const names = { names: [], nameRegexes: [], namespaces: [], namespaceRegexes: [] };
  const others = { events: [], subresources: [], labels: [], annotations: [] };
  return { kind, ...names, ...others, operating: {} };
}

export interface Declared {
  action: "mutate" | "validate" | "watch" | "reconcile" | "finalize";
  terms: Terms;
  options: MutateOptions & ReconcileOptions & FinalizeOptions;
  callback: (input: never) => unknown;
}

/** Each action adds a binding with the filter so far. */
export class Actions<T> {
  constructor(
    protected readonly bindings: Declared[],
    protected readonly terms: Terms,
  ) {}

  /** Changes the object at admission. It may run twice for one request, so make it idempotent. */
  mutate(callback: (request: Mutation<T>) => unknown, options?: MutateOptions): Actions<T> {
    return this.#act("mutate", callback, options);
  }

  /** Approves or denies the request, after all mutations. */
  validate(
    callback: (request: Request<T>) => MaybePromise<Verdict>,
    options?: AdmitOptions,
  ): Actions<T> {
    return this.#act("validate", callback, options);
  }

  /** Gets each change that the watcher sees, in order for each object. A failure is retried. */
  watch(callback: (event: Event<T>) => unknown, options?: ActionOptions): Actions<T> {
    return this.#act("watch", callback, options);
  }

  /** Gets the object's newest state, and may return `againAfter(ms)`. A failure is retried. */
  reconcile(callback: (event: Event<T>) => unknown, options?: ReconcileOptions): Actions<T> {
    return this.#act("reconcile", callback, options);
  }

  /** Gets the object once it is being deleted. An error or `againAfter(ms)` keeps the finalizer. */
  finalize(callback: (event: Event<T>) => unknown, options?: FinalizeOptions): Actions<T> {
    return this.#act("finalize", callback, options);
  }

  #act(action: Declared["action"], callback: Declared["callback"], options = {}): Actions<T> {
    this.bindings.push({ action, terms: this.terms, options, callback });
    return new Actions(this.bindings, this.terms);
  }
}

type Lists = Omit<Terms, "kind" | "deleting" | "operating">;

/** All parts of a filter must hold. An event, name, namespace or pattern said twice means either. */
export class When<T> extends Actions<T> {
  isCreated(): When<T> {
    return this.#with("events", ["create"]);
  }

  isUpdated(): When<T> {
    return this.#with("events", ["update"]);
  }

  isCreatedOrUpdated(): When<T> {
    return this.#with("events", ["create", "update"]);
  }

  isDeleted(): When<T> {
    return this.#with("events", ["delete"]);
  }

  /** On a connection to a subresource, such as `exec`. */
  isConnected(): When<T> {
    return this.#with("events", ["connect"]);
  }

  /** A subresource in place of the object itself. `Sent` is what arrives, such as `V1Scale`. */
  subresource<Sent = AnyObject>(name: string): When<Sent> {
    return this.#with("subresources", [name]);
  }

  withName(name: string, ...others: string[]): When<T> {
    return this.#with("names", [name, ...others]);
  }

  /** The pattern is read as RE2, and is not anchored. */
  withNameRegex(pattern: string | RegExp): When<T> {
    return this.#with("nameRegexes", [pattern]);
  }

  /** A Namespace counts as being in itself. */
  inNamespace(namespace: string, ...others: string[]): When<T> {
    return this.#with("namespaces", [namespace, ...others]);
  }

  /** The pattern is read as RE2, and is not anchored. */
  inNamespaceRegex(pattern: string | RegExp): When<T> {
    return this.#with("namespaceRegexes", [pattern]);
  }

  /** Without a value, any will do. */
  withLabel(key: string, value = ""): When<T> {
    return this.#with("labels", [[key, value]]);
  }

  /** Without a value, any will do. */
  withAnnotation(key: string, value = ""): When<T> {
    return this.#with("annotations", [[key, value]]);
  }

  /** The object has a deletion timestamp or, if false, has none. */
  deleting(deleting = true): When<T> {
    return new When(this.bindings, { ...this.terms, deleting });
  }

  /** The kinds of `applyChildren`. When a child changes or goes, its owner is reconciled. */
  owns(kind: Kind, ...others: Kind[]): When<T> {
    return this.#declaring({ owns: [...(this.terms.operating.owns ?? []), kind, ...others] });
  }

  /** When an object of `kind` changes, those that `mapper` names for it are reconciled. */
  watches<K extends Kind>(kind: K, mapper: Mapper<TypeOf<K>>): When<T> {
    const related = { kind, mapper } as Related;
    return this.#declaring({ watches: [...(this.terms.operating.watches ?? []), related] });
  }

  /** Allows `updateStatus` and `setCondition`. */
  writesStatus(): When<T> {
    return this.#declaring({ writesStatus: true });
  }

  /** Which updates wake it. By default, a reconciler is woken by all but its own writes of status. */
  updates(updates: "all" | "generation"): When<T> {
    return this.#declaring({ updates });
  }

  #declaring(more: Operating): When<T> {
    const operating = { ...this.terms.operating, ...more };
    return new When(this.bindings, { ...this.terms, operating });
  }

  #with<U, Key extends keyof Lists>(key: Key, more: Lists[Key]): When<U> {
    return new When(this.bindings, { ...this.terms, [key]: [...this.terms[key], ...more] });
  }
}
