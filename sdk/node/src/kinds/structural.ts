// Turns a JSON Schema into the structural schema that the API server demands. What that cannot say
// is left out, so that it takes all that the original does. The SDK still checks the rest.

import { RE2JS } from "re2js";

import type { Json } from "../core/index.js";

export interface JsonSchema {
  [keyword: string]: unknown;
  type?: string | string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  required?: string[];
  default?: Json;
  enum?: Json[];
  $ref?: string;
  "x-kubernetes-list-map-keys"?: string[];
}

const OPEN = { "x-kubernetes-preserve-unknown-fields": true };
const NOTES = /^(title|description|default|x-kubernetes-.*)$/;
const BOUNDS = /^((min|max)(imum|Length|Items|Properties)|multipleOf|enum)$/;
const FORMATS = /^(date|date-time|byte|int32|int64)$/;

export function structural(root: object): JsonSchema {
  const convert = (given: JsonSchema, within: string[]): JsonSchema => {
    const { $ref, ...schema } = given;
    const inner = (it: JsonSchema): JsonSchema => convert(it, within);
    if ($ref === undefined) return { ...typed(schema, inner), ...picked(schema, NOTES) };
    // A type that holds itself cannot be written out.
    if (within.includes($ref)) return { ...OPEN };
    const step = (it: JsonSchema, name: string) => it[name] as JsonSchema;
    const target = $ref
      .split("/")
      .slice(1)
      .reduce(step, { ...root });
    return convert({ ...target, ...schema }, [...within, $ref]);
  };
  return convert({ ...root }, ["#"]);
}

type Convert = (schema: JsonSchema) => JsonSchema;

function typed(schema: JsonSchema, convert: Convert): JsonSchema {
  const { type, anyOf, oneOf, allOf } = schema;
  const choices = Array.isArray(type) ? type.map((it) => ({ ...schema, type: it })) : undefined;
  const members = choices ?? ((anyOf ?? oneOf) as JsonSchema[] | undefined);
  if (members) return either(members.map(convert));
  if (Array.isArray(allOf)) return both((allOf as JsonSchema[]).map(convert));
  if (type === "object") return objectOf(schema, convert);
  if (type === undefined) return { ...OPEN };
  const made: JsonSchema = { type, ...picked(schema, BOUNDS), ...scalarRules(schema) };
  // A tuple has a list of schemas.
  const { items } = schema;
  if (type === "array") made.items = items && !Array.isArray(items) ? convert(items) : { ...OPEN };
  return made;
}

function scalarRules(schema: JsonSchema): JsonSchema {
  const { format, pattern, exclusiveMinimum: above, exclusiveMaximum: below } = schema;
  return {
    ...("const" in schema && { enum: [schema.const as Json] }),
    ...(typeof format === "string" && FORMATS.test(format) && { format }),
    ...(typeof pattern === "string" && isRe2(pattern) && { pattern }),
    ...(typeof above === "number" && { minimum: above, exclusiveMinimum: true }),
    ...(typeof below === "number" && { maximum: below, exclusiveMaximum: true }),
  };
}

function objectOf(schema: JsonSchema, convert: Convert): JsonSchema {
  const { properties = {}, additionalProperties: others, required } = schema;
  const made: JsonSchema = { type: "object", ...picked(schema, BOUNDS) };
  const fields = Object.entries(properties).map(([name, it]) => [name, convert(it)] as const);
  if (fields.length > 0) made.properties = Object.fromEntries(fields);
  if (required?.length) made.required = required;
  if (!others) return made;
  const isMap = fields.length === 0 && others !== true && Object.keys(others).length > 0;
  return isMap ? { ...made, additionalProperties: convert(others) } : { ...made, ...OPEN };
}

function either(all: JsonSchema[]): JsonSchema {
  const members = all.filter((it) => it.type !== "null");
  const isNullable = members.length < all.length || all.some((it) => it.nullable);
  return isNullable ? nullable(oneOf(members)) : oneOf(members);
}

/** To the API server a null is in no `enum`, even one that lists it. It holds none to a pattern. */
function nullable({ enum: values, ...schema }: JsonSchema): JsonSchema {
  if (!values?.every((it) => typeof it === "string")) return { ...schema, nullable: true };
  const choices = values.map((it) => RE2JS.quote(it)).join("|");
  return { ...schema, nullable: true, pattern: `^(${choices})$` };
}

function oneOf(members: JsonSchema[]): JsonSchema {
  const first: JsonSchema = members[0] ?? OPEN;
  if (members.every((it) => JSON.stringify(it) === JSON.stringify(first))) return first;
  const types = [...new Set(members.map((it) => it.type))].sort().join();
  if (types === "integer,string") return { "x-kubernetes-int-or-string": true };
  if (members.every(isRecord)) {
    const isAlways = (name: string) => members.every((it) => it.required?.includes(name));
    // One member's default would be filled into the objects of another.
    const bare = (it: JsonSchema[]) => ({ ...either(it), default: undefined });
    return joined(members, bare, first.required?.filter(isAlways) ?? []);
  }
  if (!["string", "integer", "number", "boolean"].includes(types)) return { ...OPEN };
  const values = members.every((it) => it.enum) && members.flatMap((it) => it.enum ?? []);
  return { type: types, ...(values && { enum: [...new Set(values)] }) };
}

function both(members: JsonSchema[]): JsonSchema {
  if (!members.every(isRecord)) return members.length === 1 ? { ...members[0] } : { ...OPEN };
  return joined(members, either, [...new Set(members.flatMap((it) => it.required ?? []))]);
}

/** An object with named fields, and no others. */
function isRecord(schema: JsonSchema): boolean {
  const isOpen = schema.additionalProperties ?? schema["x-kubernetes-preserve-unknown-fields"];
  return schema.type === "object" && !isOpen;
}

function joined(members: JsonSchema[], join: typeof either, required: string[]): JsonSchema {
  const names = new Set(members.flatMap((it) => Object.keys(it.properties ?? {})));
  const fieldOf = (name: string) =>
    join(members.map((it) => it.properties?.[name]).filter((it) => it !== undefined));
  const properties = Object.fromEntries([...names].map((name) => [name, fieldOf(name)]));
  return { type: "object", properties, ...(required.length > 0 && { required }) };
}

function picked(schema: JsonSchema, keywords: RegExp): JsonSchema {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => keywords.test(key)));
}

function isRe2(pattern: string): boolean {
  try {
    return Boolean(RE2JS.compile(pattern));
  } catch {
    return false;
  }
}
