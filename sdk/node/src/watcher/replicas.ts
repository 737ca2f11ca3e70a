// Chooses a replica of the watcher, and moves on from one that fails.

import type { DescMessage, DescMethod, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Metadata, status, type Client, type ServiceError } from "@grpc/grpc-js";

import { StoreError, textOf, type TraceContext } from "../core/index.js";
import { decoder, encoder, pathOf } from "../process/wire.js";
import type { Replica } from "./replica.js";

/** Longer than the watcher tries by default, so that its own reason arrives. */
const WRITE_MS = 30_000;
const REFUSALS = [
  ...[status.INVALID_ARGUMENT, status.OUT_OF_RANGE, status.RESOURCE_EXHAUSTED],
  ...[status.FAILED_PRECONDITION, status.PERMISSION_DENIED, status.UNAUTHENTICATED],
  status.NOT_FOUND,
];

type Effect = "write" | "repeatable";
type Method<In, Out> = Omit<DescMethod, "input" | "output"> & { input: In; output: Out };

export class Replicas {
  #preferred = 0;

  constructor(private readonly replicas: Replica[]) {}

  /** It goes to another replica only where it is known not to have been made. */
  write<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: MessageInitShape<In>,
    trace: TraceContext,
  ): Promise<MessageShape<Out>> {
    return this.#unary("write", method, request, trace);
  }

  /** A call that is safe to repeat. If it is refused, the error's `refusal` has the status. */
  repeatable<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: MessageInitShape<In>,
    trace: TraceContext,
  ): Promise<MessageShape<Out>> {
    return this.#unary("repeatable", method, request, trace);
  }

  #unary<In extends DescMessage, Out extends DescMessage>(
    effect: Effect,
    method: Method<In, Out>,
    request: MessageInitShape<In>,
    trace: TraceContext,
  ): Promise<MessageShape<Out>> {
    const metadata = new Metadata();
    for (const [key, value] of Object.entries(trace)) metadata.set(key, value);
    const codec = [pathOf(method), encoder(method.input), decoder(method.output)] as const;
    return this.#inTurn(effect, (client) => {
      const options = { deadline: Date.now() + WRITE_MS };
      return new Promise((resolve, reject) => {
        client.makeUnaryRequest(...codec, request, metadata, options, (error, response) => {
          if (error) reject(error);
          else resolve(response as MessageShape<Out>);
        });
      });
    });
  }

  /** The stream of the first replica that sends anything. */
  async *follow<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: MessageInitShape<In>,
    signal?: AbortSignal,
  ): AsyncGenerator<MessageShape<Out>> {
    const codec = [pathOf(method), encoder(method.input), decoder(method.output)] as const;
    const { stream, messages, first } = await this.#inTurn("repeatable", async (client) => {
      const stream = client.makeServerStreamRequest(...codec, request);
      const messages = stream[Symbol.asyncIterator]() as AsyncIterableIterator<MessageShape<Out>>;
      return { stream, messages, first: await messages.next() };
    });
    const cancel = (): void => stream.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      if (!first.done) yield first.value;
      yield* messages;
    } finally {
      signal?.removeEventListener("abort", cancel);
      stream.on("error", () => undefined).cancel();
    }
  }

  async #inTurn<T>(effect: Effect, send: (client: Client) => Promise<T>): Promise<T> {
    const { replicas } = this;
    const faults = [];
    for (const replica of [
      ...replicas.slice(this.#preferred),
      ...replicas.slice(0, this.#preferred),
    ]) {
      try {
        return await send(await replica.connected());
      } catch (thrown) {
        const { code, message } = classify(thrown);
        if (code === "refused")
          throw Object.assign(new StoreError(code, message), { refusal: thrown });
        this.#preferred = (replicas.indexOf(replica) + 1) % replicas.length;
        const fault = `${replica.url}: ${message}`;
        if (code === "ambiguous" && effect === "write") {
          throw new StoreError(code, `the write may or may not have been made: ${fault}`);
        }
        faults.push(fault);
      }
    }
    throw new StoreError("unavailable", `the watcher is unavailable: ${faults.join("; ")}`);
  }
}

function classify(thrown: unknown): Pick<StoreError, "code" | "message"> {
  const { code, details: message = textOf(thrown), metadata } = thrown as Partial<ServiceError>;
  // Without a status, no connection was made.
  if (code === undefined) return { code: "unavailable", message };
  if (REFUSALS.includes(code)) return { code: "refused", message };
  if (code === status.UNIMPLEMENTED) {
    return { code: "unavailable", message: "it does not serve this; give the watcher's address" };
  }
  const notMade = code === status.UNAVAILABLE && metadata?.get("postern-not-made")[0] === "true";
  return { code: notMade ? "unavailable" : "ambiguous", message };
}
