// The messages of admission. The generated code works by reflection, which would cost more than ten
// rules do, so these use the library's reader and writer directly.

import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

import type { Outcome, TraceContext } from "../core/index.js";
import { decode } from "../core/json/value.js";
import { OutcomeSchema } from "../generated/postern/v1/evaluator_pb.js";
import { isPlainConsent } from "../process/mailbox.js";
import type { AdmissionTask } from "../process/threads.js";
import { encoder } from "../process/wire.js";
import { outcomeToWire } from "./convert.js";

/** `MutateRequest` or `ValidateRequest`. */
export interface Sent {
  revision: string;
  reviewBytes: number;
  task: AdmissionTask;
}

/** `AdmitRequest`. */
export interface Streamed {
  id: bigint;
  timeoutMillis: number;
  trace: TraceContext;
  sent?: Sent;
  cancel: boolean;
}

/** `AdmitResponse`. */
export interface Reply {
  id: bigint;
  outcomes?: Outcome[];
  code?: number;
  message?: string;
}

export function readSent(method: AdmissionTask["method"], bytes: Uint8Array): Sent {
  const task: AdmissionTask = { method, review: "", object: "", ids: [], reinvoked: [] };
  const [sent, reader] = [{ revision: "", reviewBytes: 0, task }, new BinaryReader(bytes)];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) sent.revision = reader.string();
    else if (field === 2) {
      const review = reader.bytes();
      [sent.reviewBytes, task.review] = [review.length, decode(review)];
    } else if (field === 3) readSelection(reader, task);
    else if (field === 4 && method === "mutate") task.object = decode(reader.bytes());
    else reader.skip(type, field);
  }
  return sent;
}

function readSelection(reader: BinaryReader, task: AdmissionTask): void {
  let id = "";
  for (const end = reader.uint32() + reader.pos; reader.pos < end;) {
    const [field, type] = reader.tag();
    if (field === 1) id = reader.string();
    else if (field !== 3) reader.skip(type, field);
    else if (reader.bool()) task.reinvoked.push(task.ids.length);
  }
  task.ids.push(id);
}

export function readStreamed(bytes: Uint8Array): Streamed {
  const call: Streamed = { id: 0n, timeoutMillis: 0, trace: {}, sent: undefined, cancel: false };
  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) call.id = BigInt(reader.uint64());
    else if (field === 2) call.timeoutMillis = reader.uint32();
    else if (field === 3) call.trace.traceparent = reader.string();
    else if (field === 4) call.trace.tracestate = reader.string();
    else if (field === 5) call.sent = readSent("mutate", reader.bytes());
    else if (field === 6) call.sent = readSent("validate", reader.bytes());
    else if (field === 7) call.cancel = reader.bool();
    else reader.skip(type, field);
  }
  if (!call.trace.traceparent) call.trace = {};
  return call;
}

const encodeOutcome = encoder(OutcomeSchema);
const CONSENT = encodeOutcome(outcomeToWire({ allow: {} }));
/** A new one for each reply would cost more than the writing. */
const writer = new BinaryWriter();

export function writeReply({ id, outcomes = [], code, message }: Reply): Buffer {
  const parts = outcomes.map(encodedUnlessPatch);
  writer.tag(1, WireType.Varint).uint64(id);
  for (const part of parts) {
    writer.tag(2, WireType.LengthDelimited);
    if (typeof part !== "string") writer.bytes(part);
    else {
      writer.fork().tag(3, WireType.LengthDelimited).fork();
      writer.tag(1, WireType.LengthDelimited).string(part).join().join();
    }
  }
  if (code) writer.tag(3, WireType.Varint).int32(code);
  if (message) writer.tag(4, WireType.LengthDelimited).string(message);
  const bytes = writer.finish();
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** An outcome's bytes, or the text of its patch if it has nothing else. */
function encodedUnlessPatch(outcome: Outcome): Buffer | string {
  const { patch, warnings, auditAnnotations } = outcome;
  if (isPlainConsent(outcome)) return CONSENT;
  if (patch && !warnings?.length && !auditAnnotations) return patch.jsonPatch;
  return encodeOutcome(outcomeToWire(outcome));
}
