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
  async heeds({ signal }) {
    console.log('{"message":"heeding"}');
    await once(signal, "abort");
    console.log('{"message":"aborted"}');
    return approve();
  },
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
const says = (message) => () => console.log(JSON.stringify({ message }));
unruly
  .when("Pod")
  .mutate(callbacks.heeds, { name: "heeds" })
  .mutate(says("went on"), { name: "next" })
  .mutate(says("last"), { name: "last" });
if (process.env.BROKEN) unruly.when("Pods").validate(approve, { mode: "Bad" });
await new Backend("unruly").add(unruly).run();
