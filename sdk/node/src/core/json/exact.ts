// JSON whose integers stay exact past 2^53. Node 20 gives a reviver no source text, so such an
// integer crosses `JSON.parse` and `JSON.stringify` as a marked string.

import { randomUUID } from "node:crypto";

import type { Json } from "./value.js";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** False if `JSON.parse` reads the text exactly. */
export function mayRound(text: string): boolean {
  return LONG_NUMBER.test(text);
}

export function parseExact(text: string): Json {
  if (!mayRound(text)) return JSON.parse(text) as Json;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  ) as Json;
}

export function stringifyExact(value: unknown): string {
  const mark = (_: string, part: unknown): unknown =>
    typeof part === "bigint" ? `${MARK}${String(part)}` : part;
  return JSON.stringify(value, mark).replace(MARKED, "$1");
}
