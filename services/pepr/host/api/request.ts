// The methods are properties, because modules take them off the request: `({ Approve }) => ...`.

import type { KubernetesObject } from "kubernetes-fluent-client";
import { clone, mergeDeepRight } from "ramda";

import type { AdmissionRequest, Judgement } from "./types.js";

type MetadataMap = "labels" | "annotations";

/** The object that a request is about: the old one on DELETE. */
export function subjectOf<T>(request: AdmissionRequest<T>): T | undefined {
  return request.operation.toUpperCase() === "DELETE" ? request.oldObject : request.object;
}

class PeprRequest<T extends KubernetesObject> {
  /** The callback's own copy of the object. */
  Raw: T;
  readonly #request: () => AdmissionRequest<T>;

  constructor(request: AdmissionRequest<T> | (() => AdmissionRequest<T>), given?: T) {
    this.#request = typeof request === "function" ? request : () => request;
    const raw = given ?? clone(subjectOf(this.Request));
    if (!raw) throw new Error(`the ${this.Request.operation} request holds no object`);
    this.Raw = raw;
  }

  get Request(): AdmissionRequest<T> {
    return this.#request();
  }

  get OldResource(): T | undefined {
    return this.Request.oldObject;
  }

  HasLabel = (key: string): boolean => this.#has("labels", key);

  HasAnnotation = (key: string): boolean => this.#has("annotations", key);

  #has(map: MetadataMap, key: string): boolean {
    const entries = this.Raw.metadata?.[map] ?? {};
    return Object.hasOwn(entries, key) && entries[key] !== undefined;
  }
}

export class PeprMutateRequest<
  T extends KubernetesObject = KubernetesObject,
> extends PeprRequest<T> {
  get IsDryRun(): boolean | undefined {
    return this.Request.dryRun;
  }

  get PermitSideEffects(): boolean {
    return !this.IsDryRun;
  }

  /** Merges objects key by key. Lists are replaced whole. */
  Merge = (changes: object): void => {
    this.Raw = mergeDeepRight(this.Raw, changes) as T;
  };

  SetLabel = (key: string, value: string): this => this.#set("labels", key, value);

  SetAnnotation = (key: string, value: string): this => this.#set("annotations", key, value);

  RemoveLabel = (key: string): this => this.#remove("labels", key);

  RemoveAnnotation = (key: string): this => this.#remove("annotations", key);

  #set(map: MetadataMap, key: string, value: string): this {
    const metadata = (this.Raw.metadata ??= {});
    (metadata[map] ??= {})[key] = value;
    return this;
  }

  #remove(map: MetadataMap, key: string): this {
    Reflect.deleteProperty(this.Raw.metadata?.[map] ?? {}, key);
    return this;
  }
}

export class PeprValidateRequest<
  T extends KubernetesObject = KubernetesObject,
> extends PeprRequest<T> {
  Approve = (warnings?: string[]): Judgement => ({ allowed: true, warnings });

  Deny = (statusMessage?: string, statusCode?: number, warnings?: string[]): Judgement => ({
    allowed: false,
    statusCode,
    statusMessage,
    warnings,
  });
}
