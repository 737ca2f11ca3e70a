// Kinds that Kubernetes does not bring.

import { definitionOf, shapeOf, type CustomResourceDefinition } from "./definition.js";
import { fitted, type Schemas, type StandardSchema } from "./schema.js";
import type { KindInfo, Shape } from "./shape.js";
import type { AnyObject, BaseObject, Condition, Metadata } from "./types.js";

export interface KindNames {
  apiVersion: string;
  kind: string;
  plural: string;
}

export interface TypedKindOptions<Spec, Status> extends KindNames {
  /** The default is `Namespaced`. */
  scope?: "Namespaced" | "Cluster";
  spec: StandardSchema<Spec>;
  /** It is written in parts, so make its fields optional. `conditions` is added. */
  status?: StandardSchema<Status>;
}

/** An object of a kind that was made from schemas. */
export interface Resource<Spec, Status> extends BaseObject {
  metadata: Metadata & { name: string };
  spec: Spec;
  status?: Status & { conditions?: Condition[] };
}

/** A custom kind, whose objects are of the type `T`. */
export class CustomKind<T = AnyObject> {
  /** It only carries the type. */
  declare readonly type?: T;
  readonly info: KindInfo;
  readonly shape?: Shape;
  /** Its CustomResourceDefinition, if it was made from one or from schemas. */
  readonly definition?: CustomResourceDefinition;
  #schemas?: Schemas;

  /** A definition also makes merge keys and scope known, and stands for its stored version. */
  constructor(source: KindNames | CustomResourceDefinition) {
    if ("spec" in source) {
      const { group, scope, names, versions } = source.spec;
      const { name = "", schema } = versions.find((it) => it.storage) ?? versions[0] ?? {};
      const namespaced = scope !== "Cluster";
      this.info = { group, version: name, kind: names.kind, resource: names.plural, namespaced };
      this.shape = shapeOf({ ...schema?.openAPIV3Schema });
      this.definition = source;
    } else {
      const { group, version } = groupVersionOf(String(source.apiVersion));
      this.info = { group, version, kind: source.kind, resource: source.plural };
    }
    if (!isVersion(this.info.version) || !this.info.kind || !this.info.resource) {
      throw new TypeError(
        "a custom kind needs an apiVersion like example.com/v1, a kind and a plural",
      );
    }
  }

  /** A kind from schemas, such as zod's. They give its type and definition, and check its objects. */
  static of<Spec, Status = unknown>(
    options: TypedKindOptions<Spec, Status>,
  ): CustomKind<Resource<Spec, Status>> {
    const { apiVersion, kind, plural, scope = "Namespaced", spec, status } = options;
    const { info } = new CustomKind({ apiVersion, kind, plural });
    const made = new CustomKind<Resource<Spec, Status>>(definitionOf(info, scope, spec, status));
    made.#schemas = { spec, status };
    return made;
  }

  /** @internal Gives an object with its defaults filled in, or throws and names the field. */
  get fit(): Fit | undefined {
    const [schemas, { kind }] = [this.#schemas, this.info];
    // A subresource may bring an object of another kind.
    return schemas && ((object) => (object.kind === kind ? fitted(object, schemas) : object));
  }
}

export type Fit = (object: AnyObject) => AnyObject;

export function groupVersionOf(apiVersion: string): { group: string; version: string } {
  const [version = "", group = ""] = apiVersion.split("/").reverse();
  return { group, version };
}

export function isVersion(word: string): boolean {
  return /^v\d/.test(word);
}
