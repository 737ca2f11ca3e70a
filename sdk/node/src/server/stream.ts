// One `Admit` stream.

import { ServerInterceptingCall, status } from "@grpc/grpc-js";
import type { ServerDuplexStream, ServerInterceptor } from "@grpc/grpc-js";

import type { Reply, Streamed } from "./codec.js";
import { statusOf, type Intake } from "./intake.js";

/** The id of the notice that this replica is shutting down. */
const CLOSING = 0n;

/** grpc-js waits for each message to reach the socket, so that answers could never share a write. */
class Pipelined extends ServerInterceptingCall {
  override sendMessage(message: unknown, callback: () => void): void {
    super.sendMessage(message, () => undefined);
    callback();
  }
}

export const pipelineStreams: ServerInterceptor = ({ responseStream }, call) =>
  responseStream ? new Pipelined(call) : new ServerInterceptingCall(call);

export class AdmitStream {
  /** The process's own id of each call that is owed an answer, by the caller's. */
  readonly #owed = new Map<bigint, number>();
  #isLast = false;

  constructor(
    private readonly stream: ServerDuplexStream<Streamed, Reply>,
    private readonly intake: Intake,
  ) {
    stream.on("data", (call: Streamed) => (call.cancel ? this.#cancel(call.id) : this.#take(call)));
    stream.on("end", () => {
      this.#isLast = true;
      this.#endIfDone();
    });
    stream.on("cancelled", () => {
      for (const id of this.#owed.keys()) this.#cancel(id);
    });
  }

  announceShutdown(): void {
    this.#write({ id: CLOSING });
  }

  #take({ id, timeoutMillis, trace, sent }: Streamed): void {
    if (!sent) {
      this.#write({ id, code: status.INVALID_ARGUMENT, message: "it holds no call" });
      return;
    }
    try {
      const deadline = timeoutMillis > 0 ? Date.now() + timeoutMillis : Infinity;
      const own = this.intake.admit(sent, deadline, trace, (outcomes) => {
        this.#owed.delete(id);
        this.#write({ id, outcomes });
        this.#endIfDone();
      });
      this.#owed.set(id, own);
    } catch (thrown) {
      const { code, details: message } = statusOf(thrown);
      this.#write({ id, code, message });
    }
  }

  #cancel(id: bigint): void {
    const own = this.#owed.get(id);
    if (own === undefined) return;
    this.#owed.delete(id);
    this.intake.calls.cancel(own);
    this.#endIfDone();
  }

  #write(reply: Reply): void {
    if (this.stream.writable) this.stream.write(reply);
  }

  #endIfDone(): void {
    if (this.#isLast && this.#owed.size === 0 && this.stream.writable) this.stream.end();
  }
}
