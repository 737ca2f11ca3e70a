import { equal, field, isObject, type Json, type JsonObject } from "./value.js";

export type PatchOperation =
  { op: "add" | "replace"; path: string; value: Json } | { op: "remove"; path: string };

/** The JSON Patch (RFC 6902) from `before` to `after`. */
export function diff(before: Json, after: Json): PatchOperation[] {
  const patch: PatchOperation[] = [];
  values(before, after, "", patch);
  return patch;
}

function values(before: Json, after: Json, path: string, patch: PatchOperation[]): void {
  if (isObject(before) && isObject(after)) fields(before, after, path, patch);
  else if (Array.isArray(before) && Array.isArray(after)) items(before, after, path, patch);
  else if (before !== after) patch.push({ op: "replace", path, value: after });
}

function fields(
  before: JsonObject,
  after: JsonObject,
  path: string,
  patch: PatchOperation[],
): void {
  const pathOf = (key: string): string => `${path}/${key.replace(/~/g, "~0").replace(/\//g, "~1")}`;
  for (const key of Object.keys(before)) {
    if (!Object.hasOwn(after, key)) patch.push({ op: "remove", path: pathOf(key) });
  }
  for (const key of Object.keys(after)) {
    const former = field(before, key);
    const value = after[key] ?? null;
    if (former === undefined) patch.push({ op: "add", path: pathOf(key), value });
    else if (former !== value) values(former, value, pathOf(key), patch);
  }
}

/** Items that end both lists are left alone, so that one put in front changes no other. */
function items(before: Json[], after: Json[], path: string, patch: PatchOperation[]): void {
  const pathOf = (index: number): string => `${path}/${String(index)}`;
  let [former, present] = [before.length, after.length];
  while (former !== present && Math.min(former, present) > 0) {
    if (!equal(before[former - 1], after[present - 1])) break;
    [former, present] = [former - 1, present - 1];
  }
  for (const [index, value] of after.slice(0, present).entries()) {
    if (index < former) values(before[index] ?? null, value, pathOf(index), patch);
    else patch.push({ op: "add", path: pathOf(index), value });
  }
  for (let index = former - 1; index >= present; index -= 1) {
    patch.push({ op: "remove", path: pathOf(index) });
  }
}
