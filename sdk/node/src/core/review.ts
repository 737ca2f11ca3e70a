import type { AdmissionRequest } from "./definition.js";
import { Draft } from "./json/draft.js";
import { mayRound, parseExact } from "./json/exact.js";
import { decode, isObject, type Json } from "./json/value.js";
import type { AdmitRequest } from "./messages.js";

/** Reads a call's request, and the object that its first binding gets. */
export function readReview(call: AdmitRequest): { request: AdmissionRequest; draft: Draft } {
  const text = decode(call.review);
  const request = requestOf(JSON.parse(text) as Json);
  if (call.object?.length) return { request, draft: Draft.parse(decode(call.object)) };
  const rounds = mayRound(text);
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
