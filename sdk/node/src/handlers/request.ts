// An admission request, as a callback reads and changes it.

import { field, lazyCopy, setField } from "../core/index.js";
import type {
  Admission,
  AdmissionRequest,
  Answer,
  JsonObject,
  Scope,
  UserInfo,
} from "../core/index.js";
import type { CustomKind, Fit } from "../kinds/custom.js";
import { merge, shapeOfKind } from "../kinds/merge.js";
import type { Shape } from "../kinds/shape.js";
import type { AnyObject, BaseObject, Overlay } from "../kinds/types.js";
import { Context, type Surroundings } from "./context.js";

/** A request to admit a `T`. Its objects are the callback's own copies. */
export class Request<T = AnyObject> extends Context {
  readonly #admission: Admission;
  readonly #fit?: Fit;
  #object?: T;
  #raw?: AdmissionRequest;
  #oldObject?: T;
  #hasReadUser = false;

  constructor(admission: Admission, scope: Scope, surroundings: Surroundings, fit?: Fit) {
    super(scope, surroundings);
    this.#fit = fit;
    this.#admission = admission;
  }

  /** What a verdict on it rests on, by what has been read. */
  static groundsOf(request: Request): Answer["grounds"] {
    const hasReadMore = request.#hasReadUser || Boolean(request.#raw ?? request.#oldObject);
    return hasReadMore || !request.#object ? "GROUNDS_REQUEST" : "GROUNDS_OBJECT";
  }

  /** The new object, with earlier mutations made. On DELETE, the one that is being deleted. */
  get object(): T {
    return (this.#object ??= this.#typed(this.#admission.copyObject()));
  }

  /** The stored object, on UPDATE and DELETE. */
  get oldObject(): T | undefined {
    const { oldObject } = this.#admission.request;
    return oldObject ? (this.#oldObject ??= this.#typed(lazyCopy(oldObject))) : undefined;
  }

  /** The whole AdmissionRequest as the API server sent it. */
  get raw(): AdmissionRequest {
    return (this.#raw ??= lazyCopy(this.#admission.request));
  }

  get phase(): Admission["phase"] {
    return this.#admission.phase;
  }

  get operation(): AdmissionRequest["operation"] {
    return this.#admission.request.operation;
  }

  /** The object's name. A mutation sees none under `generateName`. */
  get name(): string | undefined {
    return identityOf(this.#admission.request).name;
  }

  /** The object's namespace. A Namespace counts as being in itself. */
  get namespace(): string | undefined {
    return identityOf(this.#admission.request).namespace;
  }

  /** Such as `scale`. The object itself has none. */
  get subresource(): string | undefined {
    return this.#admission.request.subResource || undefined;
  }

  /** Who made the request. */
  get user(): UserInfo {
    this.#hasReadUser = true;
    return lazyCopy(this.#admission.request.userInfo ?? {});
  }

  label(key: string): string | undefined {
    return field((this.object as BaseObject).metadata?.labels, key);
  }

  hasLabel(key: string): boolean {
    return this.label(key) !== undefined;
  }

  annotation(key: string): string | undefined {
    return field((this.object as BaseObject).metadata?.annotations, key);
  }

  hasAnnotation(key: string): boolean {
    return this.annotation(key) !== undefined;
  }

  #typed(object: AnyObject): T {
    const fitted = this.#fit?.(object) ?? object;
    // A mutation keeps what its type does not name, and gains no default that it did not set.
    return (this instanceof Mutation ? object : fitted) as T;
  }
}

/** A request whose `object` may be changed in place, or replaced. */
export class Mutation<T = AnyObject> extends Request<T> {
  readonly #warnings: string[] = [];
  readonly #shape: () => Shape;
  #replacement?: { object: T };

  constructor(
    admission: Admission,
    scope: Scope,
    surroundings: Surroundings,
    custom?: CustomKind<unknown>,
  ) {
    super(admission, scope, surroundings, custom?.fit);
    this.#shape = () => shapeOfKind(admission.request.kind, custom?.shape);
  }

  static answerOf(mutation: Mutation): Answer {
    return { object: mutation.object ?? null, warnings: mutation.#warnings };
  }

  override get object(): T {
    return this.#replacement ? this.#replacement.object : super.object;
  }

  override set object(object: T) {
    this.#replacement = { object };
  }

  /** Writes over the object. Lists keep their items, but for `args` and the like, and null removes a field. */
  merge(patch: Overlay<T>): this {
    merge(this.object as JsonObject, patch as JsonObject, this.#shape());
    return this;
  }

  setLabel(key: string, value: string): this {
    return this.#set("labels", key, value);
  }

  removeLabel(key: string): this {
    delete (this.object as BaseObject).metadata?.labels?.[key];
    return this;
  }

  setAnnotation(key: string, value: string): this {
    return this.#set("annotations", key, value);
  }

  removeAnnotation(key: string): this {
    delete (this.object as BaseObject).metadata?.annotations?.[key];
    return this;
  }

  /** Shows a warning to the client that made the request. */
  warn(warning: string): this {
    this.#warnings.push(String(warning));
    return this;
  }

  #set(map: "labels" | "annotations", key: string, value: string): this {
    if (typeof value !== "string") {
      throw new TypeError(`the value of "${key}" must be a string, not ${typeof value}`);
    }
    const metadata = ((this.object as BaseObject).metadata ??= {});
    setField((metadata[map] ??= {}), key, value);
    return this;
  }
}

/** The object that filters look at: the new one, or on DELETE the old. */
export function subjectOf(request: AdmissionRequest): AnyObject {
  return (request.operation === "DELETE" ? request.oldObject : request.object) ?? {};
}

export function identityOf(request: AdmissionRequest): { name?: string; namespace?: string } {
  const { metadata } = subjectOf(request);
  const name = metadata?.name || request.name || undefined;
  const isNamespace = request.kind.group === "" && request.kind.kind === "Namespace";
  const namespace = metadata?.namespace || request.namespace || undefined;
  return { name, namespace: isNamespace ? name : namespace };
}
