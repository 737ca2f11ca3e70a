import { equal, field, isObject, Unparsed, type Json, type JsonObject } from "./value.js";

export type PatchOperation =
  { op: "add" | "replace"; path: string; value: Json } | { op: "remove"; path: string };

/** The JSON Patch (RFC 6902) from `before` to `after`. */
export function diff(before: Json, after: Json): PatchOperation[] {
  const patch: PatchOperation[] = [];
  values(before, after, "", patch);
  return patch;
}

function values(before: Json, after: Json, path: string, patch: PatchOperation[]): void {
  if (before === after) return;
  if (before instanceof Unparsed) values(before.toJSON(), after, path, patch);
  else if (isObject(before) && isObject(after)) fields(before, after, path, patch);
  else if (Array.isArray(before) && Array.isArray(after)) items(before, after, path, patch);
  else patch.push({ op: "replace", path, value: after });
}

function fields(
  before: JsonObject,
  after: JsonObject,
  path: string,
  patch: PatchOperation[],
): void {
  for (const key of Object.keys(before)) {
    if (!Object.hasOwn(after, key)) patch.push({ op: "remove", path: pathOf(path, key) });
  }
  for (const key of Object.keys(after)) {
    const former = field(before, key);
    const value = after[key] ?? null;
    if (former === undefined) patch.push({ op: "add", path: pathOf(path, key), value });
    else if (former !== value) values(former, value, pathOf(path, key), patch);
  }
}

/** Items that end both lists are left alone, so that one put in front changes no other. */
function items(before: Json[], after: Json[], path: string, patch: PatchOperation[]): void {
  let [former, present] = [before.length, after.length];
  while (former !== present && Math.min(former, present) > 0) {
    if (!equal(before[former - 1], after[present - 1])) break;
    [former, present] = [former - 1, present - 1];
  }
  for (const [index, value] of after.slice(0, present).entries()) {
    if (index < former) values(before[index] ?? null, value, `${path}/${index}`, patch);
    else patch.push({ op: "add", path: `${path}/${index}`, value });
  }
  for (let index = former - 1; index >= present; index -= 1) {
    patch.push({ op: "remove", path: `${path}/${index}` });
  }
}

function pathOf(parent: string, key: string): string {
  return `${parent}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}
