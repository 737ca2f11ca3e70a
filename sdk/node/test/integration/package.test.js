import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { gateway } from "../support/gateway.js";
import { pod, review } from "../support/objects.js";
import { folder, launch, until } from "../support/processes.js";

const SDK = fileURLToPath(new URL("../..", import.meta.url));

async function run(t, cwd, program, ...args) {
  const { status, lines } = launch(t, program, args, { cwd });
  assert.equal(await status, 0, lines.join("\n"));
  return lines.join("\n");
}

async function passes(t, home, file) {
  assert.match(await run(t, home, process.execPath, "--test-reporter=tap", file), /^# pass 1$/m);
}

/** An empty project that installs `source`, with the README's files in it. */
async function project(t, source) {
  const home = folder(t);
  writeFileSync(join(home, "package.json"), "{}");
  await run(t, home, "npm", "install", "--prefer-offline", "--no-audit", source);
  const readme = readFileSync(join(SDK, "README.md"), "utf8");
  for (const [, code, name] of readme.matchAll(/```js\n(\/\/ (\S+)\n.*?)```/gs)) {
    writeFileSync(join(home, name), code);
  }
  await passes(t, home, "policies.test.mjs");
  return home;
}

test("the README's example runs from a path, and from a tarball behind the gateway", async (t) => {
  // A copy, as installing builds the folder, which other tests are reading.
  const checkout = folder(t);
  for (const name of ["package.json", "tsconfig.json", "README.md", "scripts", "src"]) {
    cpSync(join(SDK, name), join(checkout, name), { recursive: true });
  }
  symlinkSync(join(SDK, "node_modules"), join(checkout, "node_modules"));
  const linked = await project(t, checkout);
  symlinkSync(join(SDK, "node_modules/zod"), join(linked, "node_modules/zod"));
  await passes(t, linked, "websites.test.mjs");

  // That has built it.
  await run(t, checkout, "npm", "pack", "--ignore-scripts");
  const home = await project(
    t,
    join(
      checkout,
      readdirSync(checkout).find((it) => it.endsWith(".tgz")),
    ),
  );
  assert.ok(!readdirSync(join(home, "node_modules")).includes("@kubernetes"));

  const running = launch(t, process.execPath, ["main.mjs", "--listen", "0"], { cwd: home });
  const post = await gateway(t, `http://${await running.address("grpc")}`);
  const sent = review(pod({ labels: { tier: "web" } }, { hostNetwork: true }));
  const patch = await until("it mutates", async () => (await post("mutate", sent)).patch);
  const value = { "example.com/creator": "admin" };
  assert.deepEqual(JSON.parse(patch), [{ op: "add", path: "/metadata/annotations", value }]);
  const { status } = await post("validate", sent);
  assert.deepEqual([status.code, status.message], [403, "the host's network is off limits"]);
});
