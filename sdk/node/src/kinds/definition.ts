// CustomResourceDefinitions: making one from schemas, and reading how its kind merges.

import type { StandardSchema } from "./schema.js";
import type { KindInfo, Shape } from "./shape.js";
import { structural, type JsonSchema } from "./structural.js";
import { CONVENTIONS } from "./table.js";

export interface CustomResourceDefinition {
  apiVersion?: string;
  kind?: string;
  metadata?: { name?: string };
  spec: {
    group: string;
    scope?: string;
    names: { kind: string; plural: string };
    versions: { name: string; storage?: boolean; schema?: { openAPIV3Schema?: object } }[];
  };
}

const TEXT = { type: "string" };
const CONDITIONS: JsonSchema = {
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: {
    type: "object",
    required: ["type", "status"],
    properties: {
      ...{ type: TEXT, status: TEXT, reason: TEXT, message: TEXT },
      lastTransitionTime: { type: "string", format: "date-time" },
      observedGeneration: { type: "integer", format: "int64" },
    },
  },
};

export function definitionOf(
  { group, version, kind, resource: plural }: KindInfo,
  scope: string,
  ofSpec: StandardSchema,
  ofStatus?: StandardSchema,
): CustomResourceDefinition {
  const spec = schemaOf("spec", ofSpec);
  const status = ofStatus ? schemaOf("status", ofStatus) : { type: "object" };
  status.properties = { conditions: CONDITIONS, ...status.properties };
  const isNeeded = Boolean(spec.required?.length);
  const openAPIV3Schema = {
    type: "object",
    // Without a default, the defaults within it would not apply to an object that has no spec.
    properties: { spec: isNeeded ? spec : { default: {}, ...spec }, status },
    ...(isNeeded && { required: ["spec"] }),
  };
  const served = { name: version, served: true, storage: true, subresources: { status: {} } };
  const versions = [{ ...served, schema: { openAPIV3Schema } }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}

function schemaOf(part: string, schema: StandardSchema): JsonSchema {
  const converter = (schema as Partial<StandardSchema> | undefined)?.["~standard"]?.jsonSchema;
  const made = converter && structural(converter.input({ target: "draft-07" }));
  if (made?.type === "object") return made;
  throw new TypeError(`the ${part} must be the schema of an object, as from zod 4.2 or later`);
}

export function shapeOf(schema: JsonSchema): Shape {
  const { properties = {}, additionalProperties: others, items } = schema;
  const keys = schema["x-kubernetes-list-map-keys"]?.map((name) => {
    const fallback = items?.properties?.[name]?.default;
    return { name, required: fallback === undefined, default: fallback };
  });
  return {
    fields: Object.fromEntries(Object.entries(properties).map(([key, it]) => [key, shapeOf(it)])),
    others: typeof others === "object" ? shapeOf(others) : undefined,
    set: schema["x-kubernetes-list-type"] === "set",
    keys,
    item: items && shapeOf(items),
    exclusive: exclusiveOf(schema),
  };
}

/** An object whose fields are all known is a union only if it looks like one of Kubernetes'. */
function exclusiveOf(schema: JsonSchema): string[] | undefined {
  if (!schema.properties || schema["x-kubernetes-preserve-unknown-fields"]) return undefined;
  const names = Object.keys(schema.properties);
  const union = CONVENTIONS.unions.find((it) => it.declares.every((name) => names.includes(name)));
  return union ? (union.fields ?? names.filter((it) => !union.except?.includes(it))) : [];
}
