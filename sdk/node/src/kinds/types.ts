// Objects are typed by @kubernetes/client-node where it is installed, and loosely where it is not.

// eslint-disable-next-line @typescript-eslint/ban-ts-comment
/** @ts-ignore The peer is optional. Only this form of comment reaches the declarations. */
import type * as k8s from "@kubernetes/client-node";

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
}

/** One of `status.conditions`. */
export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

export interface BaseObject {
  apiVersion?: string;
  kind?: string;
  metadata?: Metadata;
}

/** An object whose type is not known. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyObject = BaseObject & Record<string, any>;

/** A model as JSON has it: times are strings, and a field such as `_from` has its real name. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [K in keyof T as K extends `_${infer Name}` ? Name : K]: Wire<T[K]> }
      : T;

/** What `merge` takes: any part of a `T`, where null removes a field. */
export type Overlay<T> = T extends (infer Item)[]
  ? Overlay<Item>[]
  : T extends object
    ? { [K in keyof T]?: Overlay<T[K]> | null }
    : T;

type Models = typeof k8s;

type Model<Name> = 0 extends 1 & Models
  ? AnyObject
  : Name extends keyof Models
    ? Models[Name] extends new () => infer Instance
      ? Wire<Instance>
      : AnyObject
    : AnyObject;

/** Built-in groups have no dot, or end in `.k8s.io`. */
type InGroup<Group, Name> = Group extends `${string}.k8s.io`
  ? Model<Name>
  : Group extends `${string}.${string}`
    ? AnyObject
    : Model<Name>;

/** The type of the objects that a kind's name stands for. */
export type ObjectOf<Name extends string> = Name extends "Event" | "v1/Event"
  ? Model<"CoreV1Event">
  : Name extends "HorizontalPodAutoscaler"
    ? Model<"V2HorizontalPodAutoscaler">
    : Name extends `${infer Group}/v${infer Version}/${infer Kind}`
      ? InGroup<Group, `V${Version}${Kind}`>
      : Model<`V1${Name extends `v1/${infer Kind}` ? Kind : Name}`>;

export type ObjectApi = k8s.KubernetesObjectApi;
