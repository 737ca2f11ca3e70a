// Runs before the module's own code, and ties it to Postern.

import { textOf } from "../../../../sdk/node/src/core/index.js";
import { Calls, storesFlushed, type Call } from "./calls.js";
import { log } from "./log.js";
import { Pipe } from "./pipe.js";
import { stores, surround } from "./seam.js";
import type { StoreNews } from "./store.js";

type Message = Call | { call: "ping" } | ({ call: "store"; capability: string } & StoreNews);

let calls: Calls | undefined;
let isDying = false;

const pipe = new Pipe((header, json, object) => {
  const message = header as Message;
  if (message.call === "ping") tell("pong");
  else if (message.call === "store") stores.get(message.capability)?.receive(message);
  else void answer(message, json, object);
});

function tell(news: string, fields?: object): void {
  pipe.send(0, { news, ...fields });
}

async function answer(call: Call, json: string, object: string): Promise<void> {
  try {
    pipe.send(call.id, (await calls?.answer(call, json, object)) ?? { fault: "it has not loaded" });
  } catch (thrown) {
    pipe.send(call.id, { fault: textOf(thrown) });
  }
}

function die(message: string, stack = ""): void {
  if (isDying) return;
  isDying = true;
  tell("failed", { message, stack });
  pipe.exit(1);
}

function stackOf(thrown: unknown): string | undefined {
  return thrown instanceof Error ? thrown.stack : undefined;
}

surround({
  registered(module) {
    pipe.socket.ref();
    setImmediate(() => {
      if (isDying) return;
      calls = new Calls(module);
      const { description } = calls.engine;
      tell("described", { description, warnings: module.warnings });
    });
  },
  started() {
    setImmediate(() => {
      if (!isDying) tell("started");
    });
  },
  opened(capability) {
    tell("opened", { capability });
  },
  write(write) {
    tell("write", write);
  },
});

// Until there is a module, only its own pending work keeps the process alive.
pipe.socket.unref();
process.once("beforeExit", () => {
  die("pepr.ts ended without calling `new PeprModule(...)`");
});

process.on("uncaughtException", (thrown) => {
  die(textOf(thrown), stackOf(thrown));
});

// One forgotten `await` must not fail every request that is under way.
process.on("unhandledRejection", (thrown) => {
  if (!calls) die(textOf(thrown), stackOf(thrown));
  else log("error", "nothing handled a rejected promise", { cause: textOf(thrown) });
});

process.on("SIGTERM", () => {
  // After the module's own handlers, which may write too.
  setImmediate(() => {
    void storesFlushed().then(() => {
      pipe.exit(0);
    });
  });
});
