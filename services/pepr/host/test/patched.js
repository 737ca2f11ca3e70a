/** A copy of `object` after a JSON Patch of add, replace and remove. */
export function patched(object, steps) {
  const result = structuredClone(object);
  for (const { op, path, value } of steps) {
    const keys = path.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const key = keys.pop();
    const parent = keys.slice(1).reduce((node, step) => node[step], result);
    const added = op === "remove" ? [] : [value];
    const index = key === "-" ? parent.length : Number(key);
    if (Array.isArray(parent)) parent.splice(index, op === "add" ? 0 : 1, ...added);
    else if (op === "remove") Reflect.deleteProperty(parent, key);
    else parent[key] = value;
  }
  return result;
}
