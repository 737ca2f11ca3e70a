// The service `postern.v1.Evaluator`. Describe is answered here, and the rest by the main thread.

import { fromJson, type DescMessage, type DescMethod } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { status, type handleUnaryCall, type Server, type ServerUnaryCall } from "@grpc/grpc-js";

import {
  textOf,
  type Handled,
  type Operation,
  type Outcome,
  type TraceContext,
} from "../core/index.js";
import { decode } from "../core/json/value.js";
import { OperationSchema } from "../generated/postern/v1/description_pb.js";
import * as wire from "../generated/postern/v1/evaluator_pb.js";
import type { ServerSetup, Task } from "../process/threads.js";
import { decoder, encoder, pathOf } from "../process/wire.js";
import type { Calls } from "./calls.js";
import { handledToWire, outcomeToWire } from "./convert.js";
import type { Metrics } from "./metrics.js";

type Unary = Pick<ServerUnaryCall<unknown, unknown>, "metadata" | "getDeadline">;

class Refusal extends Error {
  constructor(
    readonly code: status,
    message: string,
  ) {
    super(message);
  }
}

export function addEvaluator(
  server: Server,
  setup: ServerSetup,
  calls: Calls,
  metrics: Metrics,
): void {
  const { description, config } = setup;
  const { revision } = description;
  const whole = fromJson(wire.DescribeResponseSchema, description);
  const admissionMs = (description.settings?.timeoutSeconds ?? Infinity) * 1000;

  const perform = (
    task: Task,
    of: string,
    call: Unary,
    otherwiseMs = Infinity,
  ): Promise<unknown> => {
    if (of !== revision) throw new Refusal(status.FAILED_PRECONDITION, "the revision is stale");
    metrics.count("calls", task.method);
    const deadline = Number(call.getDeadline());
    return calls.make(
      task,
      deadline < Infinity ? deadline : Date.now() + otherwiseMs,
      traceOf(call),
    );
  };
  const admit =
    (method: "mutate" | "validate") =>
    async (sent: wire.MutateRequest | wire.ValidateRequest, call: Unary) => {
      if (sent.review.length > config.maxReviewBytes) {
        const limit = `the review is over ${String(config.maxReviewBytes)} bytes`;
        throw new Refusal(status.RESOURCE_EXHAUSTED, `${limit} (POSTERN_MAX_REVIEW_SIZE)`);
      }
      // As text: to pass a slice to another thread would copy all that it is a slice of.
      const object = "object" in sent ? decode(sent.object) : undefined;
      const request = { review: decode(sent.review), bindings: sent.bindings, object };
      const outcomes = await perform({ method, request }, sent.revision, call, admissionMs);
      return { outcomes: (outcomes as Outcome[]).map(outcomeToWire) };
    };
  const deliver = async (task: Task, of: string, call: Unary) => ({
    handled: handledToWire((await perform(task, of, call)) as Handled),
  });

  const { method } = wire.Evaluator;
  serve(server, method.describe, (sent) =>
    sent.knownRevision === revision ? { revision } : whole,
  );
  serve(server, method.mutate, admit("mutate"));
  serve(server, method.validate, admit("validate"));
  serve(server, method.handle, (sent, call) => {
    const operation = OperationSchema.value[sent.operation]?.name as Operation | undefined;
    if (!operation || !sent.operation)
      throw new Refusal(status.INVALID_ARGUMENT, "it has no operation");
    const request = { ...deliveryOf(sent), operation };
    return deliver({ method: "handle", request }, sent.revision, call);
  });
  serve(server, method.finalize, (sent, call) =>
    deliver({ method: "finalize", request: deliveryOf(sent) }, sent.revision, call),
  );
  serve(server, method.run, ({ schedule, due, number, revision: of }, call) =>
    deliver({ method: "run", request: { schedule, due, number: Number(number) } }, of, call),
  );
}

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
  const handle: handleUnaryCall<MessageShape<In>, MessageInitShape<Out>> = (call, respond) => {
    const answering = async () => (await answer(call.request, call)) as MessageInitShape<Out>;
    answering().then(
      (response) => respond(null, response),
      (thrown: unknown) => {
        respond({
          code: thrown instanceof Refusal ? thrown.code : status.INTERNAL,
          details: textOf(thrown),
        });
      },
    );
  };
  server.register(pathOf(method), handle, encoder(method.output), decoder(method.input), "unary");
}

function traceOf({ metadata }: Unary): TraceContext {
  const [traceparent, tracestate] = ["traceparent", "tracestate"].map((it) =>
    metadata.get(it).join(),
  );
  if (!traceparent) return {};
  return tracestate ? { traceparent, tracestate } : { traceparent };
}
