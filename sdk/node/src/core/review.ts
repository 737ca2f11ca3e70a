// Reads a review once for all the bindings of a call.

import { randomUUID } from "node:crypto";

import type { AdmissionRequest } from "./definition.js";
import { Draft } from "./json/draft.js";
import { mayRound, parseExact } from "./json/exact.js";
import { decode, isObject, Unparsed, type Json, type JsonObject } from "./json/value.js";
import type { AdmitRequest } from "./messages.js";

const MANAGED_FIELDS = '"managedFields":[';
const OLD_OBJECT = '"oldObject":{';
const MARK = randomUUID();

/** Reads a call's request, and the object that its first binding gets. */
export function readReview(
  call: AdmitRequest,
  mutates: boolean,
): { request: AdmissionRequest; draft: Draft } {
  const text = decode(call.review);
  const request = withUnparsedManagedFields(text) ?? requestOf(JSON.parse(text) as Json);
  if (call.object?.length) return { request, draft: Draft.parse(decode(call.object)) };
  // Callbacks see numbers. Only a patch needs the exact digits.
  const rounds = mutates && mayRound(text);
  const { object, oldObject, operation } = rounds ? requestOf(parseExact(text)) : request;
  return {
    request,
    draft: new Draft((operation === "DELETE" ? oldObject : object) ?? null, rounds),
  };
}

function requestOf(review: Json): AdmissionRequest {
  if (isObject(review) && isObject(review.request)) {
    return review.request as unknown as AdmissionRequest;
  }
  throw new Error("it has no request");
}

/**
 * `managedFields` is half of a usual object, and is seldom read. So it is cut out at its first `]`,
 * and a mark takes its place. Gives nothing if that guess was wrong: a cut within a string leaves an
 * odd number of quotes, which does not parse, and a list of another object leaves its mark astray.
 */
function withUnparsedManagedFields(text: string): AdmissionRequest | undefined {
  const cuts = new Map<Json | undefined, Unparsed>();
  let [kept, end] = ["", 0];
  for (let from = 0; from >= 0 && cuts.size < 2; from = text.indexOf(OLD_OBJECT, end)) {
    const found = text.indexOf(MANAGED_FIELDS, from);
    if (found < 0) break;
    const [start, mark] = [found + MANAGED_FIELDS.length - 1, MARK + String(cuts.size)];
    kept += `${text.slice(end, start)}"${mark}"`;
    end = text.indexOf("]", start) + 1;
    const list = text.slice(start, end);
    if (end === 0 || list.includes("[", 1)) return undefined;
    cuts.set(mark, new Unparsed(list));
  }
  if (cuts.size === 0) return undefined;
  let request;
  try {
    request = requestOf(JSON.parse(kept + text.slice(end)) as Json);
  } catch {
    return undefined;
  }
  let placed = 0;
  for (const object of [request.object, request.oldObject]) {
    const metadata = object?.metadata as JsonObject | undefined;
    const list = cuts.get(metadata?.managedFields);
    if (!metadata || !list) continue;
    metadata.managedFields = list as unknown as Json;
    placed += 1;
  }
  return placed === cuts.size ? request : undefined;
}
