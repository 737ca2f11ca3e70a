import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";

import { dial } from "../support/grpc.js";
import { pod, review } from "../support/objects.js";
import { backend, folder, freePort, launch, POSTERN, until } from "../support/processes.js";

async function counter(t, watchers) {
  const running = backend(t, "counter", {
    POSTERN_WATCHER: watchers.map((it) => `http://${it}`).join(),
  });
  const { admit } = dial(t, await running.address("grpc"));
  const calls = async (calls, fields) => {
    const [{ warnings }] = await admit(
      "validate",
      ["counter/calls"],
      review(pod({}, { calls }), fields),
    );
    return JSON.parse(warnings[0]);
  };
  return { ...running, calls };
}

test("the store of `postern serve`", async (t) => {
  const [home, address, nobody] = [
    folder(t),
    `127.0.0.1:${await freePort()}`,
    `127.0.0.1:${await freePort()}`,
  ];
  writeFileSync(
    join(home, "postern.yaml"),
    "{apiVersion: postern.dev/v1, kind: Module, metadata: {name: test}}",
  );
  const args = [
    "serve",
    "--listen",
    "127.0.0.1:0",
    "--store-listen",
    address,
    "--store-file",
    "store.db",
  ];
  const serve = () => launch(t, POSTERN, args, { cwd: home });
  const [one, other] = await Promise.all([counter(t, [nobody, address]), counter(t, [address])]);
  const isUp = () =>
    until("the store answers", async () => (await one.calls([["remove", "x"]]))[0] === null);

  assert.match(
    (await one.calls([["get", "a"]]))[0],
    /^unavailable: the store cannot be read yet.*ECONNREFUSED/,
  );
  const server = serve();
  await isUp();

  await t.test("shows a writer its writes at once, and the others soon", async () => {
    const results = await one.calls([
      ...[
        ["set", "a", "1"],
        ["get", "a"],
        ["compareAndSet", "a", "0", "2"],
        ["compareAndSet", "a", "1", ""],
      ],
      ...[["compareAndSet", "__proto__", null, "é"], ["list"], ["remove", "a"], ["get", "a"]],
    ]);
    assert.deepEqual(results, [
      null,
      "1",
      false,
      true,
      true,
      [
        ["__proto__", "é"],
        ["a", ""],
      ],
      null,
      null,
    ]);
    await other.logged({ message: "changed", key: "__proto__", value: "é" });
  });

  await t.test("loses no addition, and none is made in a dry run", async () => {
    await Promise.all(
      Array.from({ length: 100 }, (_, n) => [one, other][n % 2].calls([["increment", "n"]])),
    );
    assert.deepEqual(
      await one.calls([["increment", "n", 5], ["clear"]], { dryRun: true }),
      [105, 2],
    );
    assert.deepEqual(
      await one.calls([
        ["increment", "n", 0],
        ["get", "n"],
      ]),
      [100, "100"],
    );
  });

  await t.test("refuses openly, and lets keys expire", async () => {
    const results = await one.calls([
      ["set", "big", "x".repeat(2 << 20)],
      ["increment", "__proto__"],
      ["set", "n", 1],
    ]);
    for (const result of results) assert.match(result, /^refused: /);
    await one.calls([["set", "brief", "x", { ttlMs: 50 }]]);
    await until("it is gone", async () => (await one.calls([["get", "brief"]]))[0] === null);
  });

  await t.test("is read through an outage, and followed again after it", async () => {
    server.child.kill("SIGKILL");
    await server.status;
    await other.logged({ message: "following the store" });
    await until("a write is known not to be made", async () =>
      /^unavailable/.test(await one.calls([["remove", "x"]])),
    );
    assert.deepEqual(await one.calls([["get", "n"]]), ["100"]);
    serve();
    await isUp();
    assert.deepEqual(await one.calls([["clear"], ["list"]]), [2, []]);
    await other.logged({ message: "changed", key: "n", value: undefined });
  });
});

test("a write goes to another watcher only if it is known not to be made", async (t) => {
  const asked = [];
  const watcher = (name, answers) => {
    const server = new Server();
    const handle = (_, respond) => respond(answers.shift(), (asked.push(name), []));
    server.register("/postern.v1.Store/Increment", handle, Buffer.from, Buffer.from, "unary");
    t.after(() => server.forceShutdown());
    return new Promise((resolve) => {
      server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) =>
        resolve(`127.0.0.1:${port}`),
      );
    });
  };
  const metadata = Metadata.fromHttp2Headers({ "postern-not-made": "true" });
  const [notMade, unsure] = [{ code: status.UNAVAILABLE, metadata }, { code: status.UNAVAILABLE }];
  const { calls } = await counter(t, [
    await watcher("a", [notMade, notMade]),
    await watcher("b", [notMade, unsure]),
  ]);
  assert.match((await calls([["increment", "n"]]))[0], /^unavailable: /);
  assert.deepEqual(asked.splice(0).sort(), ["a", "b"]);
  assert.match((await calls([["increment", "n"]]))[0], /^ambiguous: the write may or may not/);
  assert.equal(asked.at(-1), "b");
});
