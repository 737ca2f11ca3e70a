import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { approve, Backend, Capability, deny } from "../../dist/index.js";

function spin() {
  console.log('{"message":"spinning"}');
  for (;;);
}

const callbacks = {
  denies: () => deny("no"),
  hangs: () => new Promise(() => {}),
  spins: spin,
  "spins-later": () => sleep(1).then(spin),
  blocks: () => execFileSync("sleep", ["5"]),
  strays() {
    Promise.reject(new Error("nobody waits"));
    setTimeout(() => JSON.parse("{"));
    return approve();
  },
  async waits() {
    const released = once(process, "SIGUSR2");
    console.log('{"message":"waiting"}');
    await released;
    return approve();
  },
};

const unruly = new Capability("unruly");
for (const [name, callback] of Object.entries(callbacks))
  unruly.when("Pod").validate(callback, { name });
if (process.env.BROKEN) unruly.when("Pods").validate(approve, { name: "Bad" });
await new Backend("unruly").add(unruly).run();
