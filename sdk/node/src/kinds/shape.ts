import type { ClusterKind, Json } from "../core/index.js";

export type EventName = "create" | "update" | "delete" | "connect";

/** What is known of a kind. A wildcard, or a custom kind without its definition, has only names. */
export interface KindInfo extends ClusterKind {
  namespaced?: boolean;
  /** The events that admission sees of each. */
  subresources?: Record<string, { events: EventName[] }>;
}

export interface MergeKey {
  name: string;
  required: boolean;
  /** What an item that lacks the field is paired by. */
  default?: Json;
}

/** How a value merges. */
export interface Shape {
  /** It is this built-in shape. */
  ref?: string;
  fields?: Record<string, Shape>;
  others?: Shape;
  set?: boolean;
  keys?: MergeKey[];
  item?: Shape;
  /** Setting one of these fields removes the others. */
  exclusive?: string[];
}

/** What `merge` knows beyond the schemas. crates/schema/src/conventions.rs explains each part. */
export interface Conventions {
  ordered: string[];
  terms: string[];
  keys: Record<string, string[]>;
  builtinKeys: Record<string, string[]>;
  defaults: Record<string, Json>;
  unions: { declares: string[]; fields?: string[]; except?: string[] }[];
  alternatives: { in: string[]; fields: string[] }[];
}

/** A shape, the name of the field that holds it or its list, and whether Kubernetes defines it. */
export interface Place {
  shape: Shape;
  name: string;
  builtin: boolean;
  /** Within an item that the patch names more than once. */
  repeated?: boolean;
}
