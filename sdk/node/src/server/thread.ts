// The server's thread. It runs none of the user's code, so it answers while a callback spins.

import type { Server as Listener } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

import { Server, ServerCredentials } from "@grpc/grpc-js";

import { textOf } from "../core/index.js";
import { createLog } from "../process/log.js";
import { Mailbox } from "../process/mailbox.js";
import { PULSE_MS, type ServerSetup, type ToMain, type ToServer } from "../process/threads.js";
import { TlsFiles } from "../process/tls-files.js";
import { Calls } from "./calls.js";
import { addEvaluator } from "./evaluator.js";
import { Intake } from "./intake.js";
import { adminListener, grpcListener, listen } from "./listeners.js";
import { Metrics } from "./metrics.js";
import { addStandardServices } from "./standard.js";
import { pipelineStreams } from "./stream.js";
import { watchMainThread } from "./watchdog.js";

/** What a call holds beside its review and its object. */
const ENVELOPE_BYTES = 1 << 20;
const WINDOW_BYTES = 8 << 20;
/** How long a drain leaves connections open with no call on them, as one that watches health. */
const LINGER_MS = 1000;
const DRAIN_POLL_MS = 20;

const setup = workerData as ServerSetup;
const { config } = setup;
const send = (message: ToMain): void => parentPort?.postMessage(message);
const [log, metrics] = [createLog(config), new Metrics()];
const calls = new Calls(new Mailbox(setup.mail), send);
let unreadiness: string | undefined = "not ready";

async function start(): Promise<void> {
  const server = new Server({
    "grpc.max_receive_message_length": 2 * config.maxReviewBytes + ENVELOPE_BYTES,
    "grpc-node.flow_control_window": WINDOW_BYTES,
    "grpc.enable_channelz": 0,
    interceptors: [pipelineStreams],
  });
  const closeStreams = addEvaluator(server, setup.description, new Intake(setup, calls, metrics));
  const failHealth = addStandardServices(server);
  // TLS has ended before a connection gets here.
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const files = config.tls && new TlsFiles(config.tls, log);
  const listener = grpcListener((socket) => injector.injectConnection(socket), log, files);
  const admin = adminListener(() => unreadiness, metrics);
  if (config.adminListen) await listen(admin, "admin", config.adminListen, log);
  const address = await listen(listener, "grpc", config.listen, log);
  unreadiness = undefined;

  parentPort?.on("message", (message: ToServer) => {
    if (message.type === "mail") calls.readMail();
    else if (message.type === "stray") metrics.count("stray_errors");
    else if (message.type !== "drain") calls.receive(message);
    else {
      unreadiness = "stopping";
      failHealth();
      void drain(server, listener, closeStreams);
    }
  });
  // A main thread that is stuck does not say that there is mail.
  setInterval(() => calls.readMail(), PULSE_MS);
  if (setup.mayInterrupt) {
    const count = (): void => metrics.count("interrupts");
    watchMainThread(setup.pulse, (stuckMs) => calls.isRunningOut(stuckMs), log, count);
  }
  send({ type: "listening", address });
}

async function drain(server: Server, listener: Listener, closeStreams: () => void): Promise<void> {
  await sleep(config.shutdownDelayMs);
  listener.close();
  closeStreams();
  let isClosed = false;
  server.tryShutdown(() => (isClosed = true));
  for (let idleMs = 0; calls.count > 0 || (!isClosed && idleMs < LINGER_MS);) {
    await sleep(DRAIN_POLL_MS);
    idleMs = calls.count > 0 ? 0 : idleMs + DRAIN_POLL_MS;
  }
  send({ type: "drained" });
}

await start().catch((thrown: unknown) => send({ type: "failed", cause: textOf(thrown) }));
