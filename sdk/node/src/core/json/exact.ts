// JSON whose integers stay exact past 2^53. Node 20 gives a reviver no source text, so such an
// integer crosses `JSON.parse` and `JSON.stringify` as a marked string.

import { randomUUID } from "node:crypto";

import type { Json } from "./value.js";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const LONG = 16;
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** False if `JSON.parse` reads the text exactly. */
export function mayRound(text: string): boolean {
  // A long number covers one of every sixteenth character, so most need no look.
  for (let place = LONG - 1; place < text.length; place += LONG) {
    if (!isDigit(text, place)) continue;
    let start = place;
    while (isDigit(text, start - 1)) start -= 1;
    while (isDigit(text, place + 1)) place += 1;
    if (place - start + 1 >= LONG) return LONG_NUMBER.test(text);
  }
  return false;
}

function isDigit(text: string, place: number): boolean {
  const code = text.charCodeAt(place);
  return code >= 0x30 && code <= 0x39;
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
  try {
    return JSON.stringify(value);
  } catch {
    // It holds a bigint. Any other fault comes up again.
  }
  const mark = (_: string, part: unknown): unknown =>
    typeof part === "bigint" ? `${MARK}${String(part)}` : part;
  return JSON.stringify(value, mark).replace(MARKED, "$1");
}
