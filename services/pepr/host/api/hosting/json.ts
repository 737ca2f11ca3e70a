const DEEPEST = 256;

/**
 * The engine refuses what JSON cannot hold. Under Pepr it comes out as `JSON.stringify` has it: the
 * NaN of a failed `parseInt` as null, and a Map as an empty object.
 */
export function asJson(value: unknown): unknown {
  return isPlain(value, 0) ? value : JSON.parse(JSON.stringify(value));
}

function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return true;
  if (depth > DEEPEST || Symbol.toStringTag in value) return false;
  for (const key in value) {
    if (!isPlain(value[key as keyof object], depth + 1)) return false;
  }
  return true;
}
