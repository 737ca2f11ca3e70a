// An operator's writes, over gRPC.

import { status, type ServiceError } from "@grpc/grpc-js";

import { textOf } from "../core/index.js";
import { decode } from "../core/json/value.js";
import { Operator } from "../generated/postern/v1/operator_pb.js";
import { WriteError, type OperatorTransport, type Subject } from "../operators/transport.js";
import type { Replicas } from "./replicas.js";

const CODES: Partial<Record<status, WriteError["code"]>> = {
  [status.FAILED_PRECONDITION]: "conflict",
  [status.NOT_FOUND]: "gone",
};

export function operatorOver(replicas: Replicas): OperatorTransport {
  const { method } = Operator;
  return {
    async applyChildren({ subject, trace, children }) {
      const sent = { subject: toWire(subject), children: children.map((it) => Buffer.from(it)) };
      const answer = await replicas.repeatable(method.applyChildren, sent, trace).catch(rethrow);
      return answer.children.map(decode);
    },

    async updateStatus({ subject, trace, status, conditions }) {
      const sent = { subject: toWire(subject), status: Buffer.from(status), conditions };
      await replicas.repeatable(method.updateStatus, sent, trace).catch(rethrow);
    },

    async recordEvent({ subject, trace, ...event }) {
      const sent = { ...event, subject: toWire(subject) };
      await replicas.repeatable(method.recordEvent, sent, trace).catch(rethrow);
    },
  };
}

function toWire(subject: Subject) {
  return { ...subject, generation: BigInt(subject.generation) };
}

function rethrow(thrown: unknown): never {
  const refusal = (thrown as { refusal?: ServiceError }).refusal;
  const code = refusal ? (CODES[refusal.code] ?? "refused") : "unavailable";
  throw new WriteError(code, textOf(thrown));
}
