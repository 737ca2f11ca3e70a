// A backend as a process: its start, the calls from its server's thread, and its end.

import { url as debuggerUrl } from "node:inspector";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import type { Backend } from "../authoring/backend.js";
import { compile } from "../authoring/compile.js";
import { Engine, textOf, type Log } from "../core/index.js";
import { at } from "../core/runner.js";
import { Reads } from "../handlers/reads.js";
import { Answers } from "./answers.js";
import { clusterClients } from "./client.js";
import { readConfig, usage, type Config } from "./config.js";
import { createLog, writeLine } from "./log.js";
import { Mailbox } from "./mailbox.js";
import type { ServerSetup, ToMain, ToServer } from "./threads.js";
import { startTracing } from "./tracing.js";
import { surviveStrayErrors, Turns } from "./turns.js";

export interface RunOptions {
  /** The flags. The default is the whole command line; a program with its own gives `[]`. */
  argv?: string[];
}

const CANNOT_RUN = 2;
const STATUS_AFTER = { SIGTERM: 143, SIGINT: 130 };
/** A collector that is down must not hold up the exit. */
const LAST_SPANS_MS = 2000;

export async function runProcess(
  backend: Backend,
  options: RunOptions,
): Promise<{ address: string }> {
  const argv = options.argv ?? process.argv.slice(2);
  if (argv.includes("--help") || argv.includes("-h")) {
    await new Promise((resolve) => process.stdout.write(usage(), resolve));
    process.exit(0);
  }
  try {
    return await start(backend, readConfig(argv, process.env));
  } catch (thrown) {
    return fail(thrown);
  }
}

function fail(thrown: unknown): never {
  for (const fault of textOf(thrown).split("\n")) writeLine(`error: ${fault}`);
  process.exit(CANNOT_RUN);
}

async function start(backend: Backend, config: Config): Promise<{ address: string }> {
  const endStart = exitOnSignal(config);
  const log = createLog(config);
  const reads = new Reads();
  const pulse = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const [turns, mailbox] = [new Turns(pulse, log), new Mailbox()];
  const [tracing, remote] = await Promise.all([
    startTracing(backend.name, log),
    config.watchers.length > 0 ? import("../watcher/index.js") : undefined,
  ]);
  const watcher = remote?.connect(config, log);
  const client = clusterClients(backend.name);
  const definition = compile(backend, { reads, client, operator: watcher?.operator });
  watcher?.feed(reads);
  const { revision: salt, maxConcurrency: concurrency } = config;
  const engine = new Engine(definition, {
    salt,
    store: watcher?.store,
    tracer: tracing?.tracer,
    log,
    concurrency,
    launch: turns.launch,
  });

  const { description } = engine;
  const workerData: ServerSetup = {
    config,
    description,
    pulse,
    mail: mailbox.memory,
    mayInterrupt: !debuggerUrl(),
  };
  // The user's loaders and preloads are for the user's code.
  const setup = { workerData, execArgv: [], env: { ...process.env, NODE_OPTIONS: "" } };
  const server = new Worker(new URL("../server/thread.js", import.meta.url), setup);
  const send = (message: ToServer): void => server.postMessage(message);
  const next = <Type extends ToMain["type"]>(type: Type): Promise<ToMain & { type: Type }> =>
    new Promise((resolve) => {
      server.on("message", (message: ToMain & { type: Type }) => {
        if (message.type === type) resolve(message);
      });
    });
  const answers = new Answers(engine, turns, mailbox, send);
  server.on("error", fail).on("message", (message: ToMain) => {
    if (message.type === "calls") answers.take(message.calls);
    else if (message.type === "cancel") answers.cancel(message.id);
    else if (message.type === "failed") fail(message.cause);
  });
  surviveStrayErrors(log, () => send({ type: "stray" }));

  const drain = async (): Promise<void> => {
    send({ type: "drain" });
    await next("drained");
    await engine.settled();
  };
  stopOnRequest(config, log, drain, () => Promise.race([tracing?.stop(), sleep(LAST_SPANS_MS)]));
  endStart();

  const { address } = await next("listening");
  void engine.announceReady((capability, cause) => {
    log("error", "an onReady hook failed", { capability, cause });
  });
  return { address };
}

function afterCleanStop(status: number, config: Config): number {
  return config.exitZeroOnSigterm && status === STATUS_AFTER.SIGTERM ? 0 : status;
}

/** As PID 1, a process would lose a signal that came while it had no handler. Gives the undoing. */
function exitOnSignal(config: Config): () => void {
  const exit = (signal: keyof typeof STATUS_AFTER): never =>
    process.exit(afterCleanStop(STATUS_AFTER[signal], config));
  process.on("SIGTERM", exit).on("SIGINT", exit);
  return () => void process.off("SIGTERM", exit).off("SIGINT", exit);
}

function stopOnRequest(
  config: Config,
  log: Log,
  drain: () => Promise<void>,
  flush: () => Promise<void>,
): void {
  let [isStopping, signals] = [false, 0];
  const stop = async (status: number): Promise<void> => {
    if (isStopping) return;
    isStopping = true;
    log("info", "stopping");
    const limit = Date.now() + config.shutdownDelayMs + config.shutdownTimeoutMs;
    const late = new Promise((resolve) => at(limit, () => resolve(true)));
    if (await Promise.race([drain(), late])) {
      log("warn", "work was still under way at the end of --shutdown-timeout");
    } else {
      status = afterCleanStop(status, config);
    }
    await flush();
    log("info", "stopped", { status });
    process.exit(status);
  };
  for (const [signal, status] of Object.entries(STATUS_AFTER)) {
    process.on(signal, () => {
      if ((signals += 1) === 1) return void stop(status);
      log("warn", "stopped at once, on a second signal");
      process.exit(status);
    });
  }
  if (!config.exitWithStdin) return;
  const closed = (): void => void stop(CANNOT_RUN);
  process.stdin.on("end", closed).on("error", closed).resume();
}
