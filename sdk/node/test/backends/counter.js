// Runs the store calls that a Pod's spec lists, and answers with their results.

import { approve, Backend, Capability } from "../../dist/index.js";

const counter = new Capability("counter", { store: true });
counter.when("Pod").validate(
  async ({ object, store }) => {
    const results = [];
    for (const [method, ...args] of object.spec.calls) {
      const result = await store[method](...args).catch((it) => `${it.code}: ${it.message}`);
      results.push(result instanceof Map ? [...result] : result);
    }
    return approve().warn(JSON.stringify(results));
  },
  { name: "calls" },
);
counter.onReady(({ store }) => {
  store.subscribe((change) => console.log(JSON.stringify({ message: "changed", ...change })));
});
await new Backend("counter").add(counter).run();
