// The service `postern.v1.Evaluator`. Describe is answered here, and the rest by the main thread.

import { fromJson, type DescMessage, type DescMethod } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Metadata, status } from "@grpc/grpc-js";
import type { handleBidiStreamingCall, handleUnaryCall } from "@grpc/grpc-js";
import type { Server, ServerUnaryCall } from "@grpc/grpc-js";

import type { Description, Operation, Outcome, TraceContext } from "../core/index.js";
import { decode } from "../core/json/value.js";
import { OperationSchema } from "../generated/postern/v1/description_pb.js";
import * as wire from "../generated/postern/v1/evaluator_pb.js";
import type { Task } from "../process/threads.js";
import { decoder, encoder, pathOf } from "../process/wire.js";
import { readSent, readStreamed, writeReply } from "./codec.js";
import type { Reply, Sent, Streamed } from "./codec.js";
import { handledToWire, outcomeToWire } from "./convert.js";
import { Refusal, statusOf, type Intake } from "./intake.js";
import { AdmitStream } from "./stream.js";

type Unary = ServerUnaryCall<unknown, unknown>;

const { method } = wire.Evaluator;

/** Gives the function that tells the callers on streams of a shutdown. */
export function addEvaluator(server: Server, description: Description, intake: Intake): () => void {
  const brief = { revision: description.revision, admitsOnStream: true, cancelsOnStream: true };
  const definitions = (description.definitions ?? []).map((it) =>
    Buffer.from(it).toString("base64"),
  );
  const whole = fromJson(wire.DescribeResponseSchema, { ...description, ...brief, definitions });
  serve(server, method.describe, (sent) => (sent.knownRevision === brief.revision ? brief : whole));
  addDeliveries(server, intake);

  for (const phase of ["mutate", "validate"] as const) {
    const admit = async (sent: Sent, call: Unary) => {
      const outcomes = await new Promise<Outcome[]>((resolve) => {
        const id = intake.admit(sent, Number(call.getDeadline()), traceOf(call), resolve);
        call.on("cancelled", () => intake.calls.cancel(id));
      });
      return { outcomes: outcomes.map(outcomeToWire) };
    };
    const codec = [encoder(method[phase].output), (it: Buffer) => readSent(phase, it)] as const;
    server.register(pathOf(method[phase]), unary(admit), ...codec, "unary");
  }

  const streams = new Set<AdmitStream>();
  const open: handleBidiStreamingCall<Streamed, Reply> = (call) => {
    const stream = new AdmitStream(call, intake);
    streams.add(stream);
    call.on("close", () => streams.delete(stream)).sendMetadata(new Metadata());
  };
  server.register(pathOf(method.admit), open, writeReply, readStreamed, "bidi");
  return () => streams.forEach((stream) => stream.announceShutdown());
}

function addDeliveries(server: Server, intake: Intake): void {
  const deliver = async (task: Task, revision: string, call: Unary) => {
    const handled = await intake.deliver(task, revision, Number(call.getDeadline()), traceOf(call));
    return { handled: handledToWire(handled), enqueue: handled.enqueue };
  };
  serve(server, method.handle, (sent, call) => {
    const operation = OperationSchema.value[sent.operation]?.name as Operation | undefined;
    if (!operation || !sent.operation)
      throw new Refusal(status.INVALID_ARGUMENT, "it has no operation");
    const request = { ...deliveryOf(sent), operation, oldObject: decode(sent.oldObject) };
    return deliver({ method: "handle", request }, sent.revision, call);
  });
  serve(server, method.finalize, (sent, call) =>
    deliver({ method: "finalize", request: deliveryOf(sent) }, sent.revision, call),
  );
  serve(server, method.run, ({ schedule, due, number, revision }, call) =>
    deliver({ method: "run", request: { schedule, due, number: Number(number) } }, revision, call),
  );
}

/** As text: to pass a slice to another thread would copy all that it is a slice of. */
function deliveryOf({ binding, object, failures }: wire.HandleRequest | wire.FinalizeRequest) {
  return { binding: { id: binding?.id ?? "" }, object: decode(object), failures };
}

function serve<In extends DescMessage, Out extends DescMessage>(
  server: Server,
  method: Omit<DescMethod, "input" | "output"> & { input: In; output: Out },
  answer: (
    sent: MessageShape<In>,
    call: Unary,
  ) => NoInfer<MessageInitShape<Out> | Promise<MessageInitShape<Out>>>,
): void {
  const handle = unary<MessageShape<In>, MessageInitShape<Out>>(answer);
  server.register(pathOf(method), handle, encoder(method.output), decoder(method.input), "unary");
}

function unary<In, Out>(
  answer: (sent: In, call: Unary) => Out | Promise<Out>,
): handleUnaryCall<In, Out> {
  return (call, respond) => {
    new Promise<Out>((resolve) => resolve(answer(call.request, call))).then(
      (response) => respond(null, response),
      (thrown: unknown) => respond(statusOf(thrown)),
    );
  };
}

function traceOf({ metadata }: Unary): TraceContext {
  const [traceparent, tracestate] = ["traceparent", "tracestate"].map((it) =>
    metadata.get(it).join(),
  );
  if (!traceparent) return {};
  return tracestate ? { traceparent, tracestate } : { traceparent };
}
