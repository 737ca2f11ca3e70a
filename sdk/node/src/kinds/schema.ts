// Types that exist at run time, from any library that follows https://standardschema.dev.

import { isObject } from "../core/index.js";
import type { AnyObject } from "./types.js";

const MOST_ISSUES = 5;

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

type Checked<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A schema of zod from 4.2, or of another library that can give a JSON Schema. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema: { readonly input: (options: { target: string }) => object };
  };
}

export interface Schemas {
  spec: StandardSchema;
  status?: StandardSchema;
}

export function fitted(object: AnyObject, { spec, status }: Schemas): AnyObject {
  const made: AnyObject = { ...object, spec: check(object, "spec", spec) };
  if (!status || !isObject(object.status)) return made;
  // The schema need not name `conditions`, and may refuse or drop what it does not name.
  const { conditions, ...rest } = object.status;
  const namesConditions = !(conditions === undefined || fits(status, rest));
  const own = check(namesConditions ? object : { ...object, status: rest }, "status", status);
  return { ...made, status: { ...(own as object), ...(conditions && { conditions }) } };
}

function fits(schema: StandardSchema, value: unknown): boolean {
  return !(schema["~standard"].validate(value) as Checked<unknown>).issues;
}

function check(object: AnyObject, part: string, schema: StandardSchema): unknown {
  const result = schema["~standard"].validate(object[part] ?? {});
  if (result instanceof Promise) throw new TypeError(`the schema of ${part} must not be async`);
  if (!result.issues) return unshared(result.value);
  const faults = result.issues.slice(0, MOST_ISSUES).map(({ path = [], message }) => {
    const keys = path.map((it) => (typeof it === "object" ? it.key : it));
    const steps = keys.map((it) => (typeof it === "number" ? `[${it}]` : `.${String(it)}`));
    return `${part}${steps.join("")}: ${message}`;
  });
  throw new TypeError(`the ${object.kind} does not fit its type: ${faults.join("; ")}`);
}

/** A schema fills in the same default for every request. What is not plain data stays as it is. */
function unshared(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshared);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, unshared(it)]));
}
