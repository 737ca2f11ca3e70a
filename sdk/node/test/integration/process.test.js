import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { status } from "@grpc/grpc-js";

import { dial } from "../support/grpc.js";
import { pod, review } from "../support/objects.js";
import { backend, until } from "../support/processes.js";

async function start(t, env) {
  const running = backend(t, "unruly", { POSTERN_ADMIN_LISTEN: "0", ...env });
  const client = dial(t, await running.address("grpc"));
  const admin = await running.address("admin");
  const validate = async (names, ms) => {
    const outcomes = await client.admit(
      "validate",
      names.map((it) => `unruly/${it}`),
      review(pod()),
      ms,
    );
    return outcomes.map(({ verdict }) => verdict.value.cause ?? verdict.case);
  };
  return { ...running, ...client, validate, get: (path) => fetch(`http://${admin}${path}`) };
}

const together = { concurrency: true };

test("unruly callbacks", together, async (t) => {
  const cases = {
    hangs: /did not finish before the deadline/,
    spins: /kept the thread busy, and was stopped/,
    "spins-later": /did not finish before the deadline/,
  };
  const each = Object.entries(cases).map(([name, cause]) =>
    t.test(`one that ${name} fails alone, again and again`, async (t) => {
      const { validate, health, call, get, logged } = await start(t);
      const answered = validate(["denies", name, "denies"], 4000);
      if (name !== "hangs") await logged({ message: "spinning" });
      const probes = Promise.all([health(), call("describe"), get("/healthz")]);
      assert.equal((await Promise.race([probes, answered]))[0], 1, "probes are answered meanwhile");
      for (const verdicts of [await answered, await validate(["denies", name, "denies"], 4000)]) {
        assert.deepEqual([verdicts[0], verdicts[2]], ["deny", "deny"]);
        assert.match(verdicts[1], new RegExp(`${cause.source}|kept the thread busy until`));
      }
      assert.deepEqual(await validate(["denies"]), ["deny"]);
      if (name === "hangs") return;
      const { at } = await logged({ message: "stopped code that kept the thread busy" });
      assert.match(at[0], /^spin .*unruly\.js/);
    }),
  );
  const blocking = t.test("one that blocks outside JavaScript is still answered for", async (t) => {
    const { validate } = await start(t);
    const [first, second] = await validate(["denies", "blocks"], 4000);
    assert.equal(first, "deny");
    assert.match(second, /kept the thread busy until the deadline/);
    assert.deepEqual(await validate(["denies"]), ["deny"]);
  });
  await Promise.all([...each, blocking]);
});

test("a process", async (t) => {
  const running = await start(t, {
    POSTERN_MAX_REVIEW_SIZE: "4KiB",
    POSTERN_SHUTDOWN_DELAY: "1ms",
  });
  const { validate, call, raw, get, logged, child } = running;

  await t.test("reports stray errors, and serves on", async () => {
    assert.deepEqual(await validate(["strays"]), ["allow"]);
    await logged({ level: "ERROR", cause: "nobody waits" });
    await logged({ message: "an error was thrown, and nothing catches it" });
    assert.deepEqual(await validate(["denies", "absent"]), ["deny", "there is no such binding"]);
    assert.match(await (await get("/metrics")).text(), /^postern_sdk_stray_errors_total 2$/m);
  });

  await t.test("refuses a stale revision and a review past the limit", async () => {
    for (const method of ["mutate", "validate", "finalize", "run"]) {
      await assert.rejects(call(method, { revision: "old" }), { code: status.FAILED_PRECONDITION });
    }
    const large = review(pod({ annotations: { text: "x".repeat(5000) } }));
    await assert.rejects(
      running.admit("validate", ["unruly/denies"], large),
      /POSTERN_MAX_REVIEW_SIZE/,
    );
  });

  await t.test("stops a call that is cancelled on the stream, and answers the others", async () => {
    const { revision } = await call("describe");
    const stream = running.stream();
    const mutate = (id, names, more) => {
      const bindings = names.map((it) => ({ id: `unruly/${it}` }));
      const value = { revision, review: Buffer.from(JSON.stringify(review(pod()))), bindings };
      stream.write({ id, call: { case: "mutate", value: { ...value, ...more } } });
    };
    mutate(1n, ["heeds", "next"]);
    await logged({ message: "heeding" });
    stream.write({ id: 1n, cancel: true });
    await logged({ message: "aborted" });
    mutate(2n, ["last"], { revision: "old" });
    mutate(2n ** 63n, ["last"]);
    const answers = await stream.end().toArray();
    assert.deepEqual(
      answers.map(({ id, code, outcomes }) => [id, code, outcomes.length]),
      [
        [2n, status.FAILED_PRECONDITION, 0],
        [2n ** 63n, status.OK, 1],
      ],
    );
    await logged({ message: "last" });
    assert.ok(!running.lines.join().includes("went on"));
  });

  await t.test("offers reflection", async () => {
    const symbol = Buffer.from("postern.v1.Evaluator");
    const fileContainingSymbol = [0x22, symbol.length, ...symbol];
    const files = await raw(
      "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
      fileContainingSymbol,
    );
    assert.match(
      String(files),
      /postern\/v1\/evaluator\.proto.*MutateRequest.*skip_finalizer_removal/s,
    );
  });

  await t.test("finishes its calls after SIGTERM", async () => {
    assert.equal((await get("/readyz")).status, 200);
    const answered = validate(["waits"]);
    await logged({ message: "waiting" });
    const stream = running.stream();
    await once(stream, "metadata");
    child.kill("SIGTERM");
    assert.equal((await once(stream, "data"))[0].id, 0n, "a stream is told");
    stream.end();
    await until("it is not ready", async () => (await get("/readyz")).status === 503);
    await until("it takes no more calls", () =>
      call("describe").then(
        () => false,
        () => true,
      ),
    );
    child.kill("SIGUSR2");
    assert.deepEqual([await answered, await running.status], [["allow"], 143]);
  });
});

test("it ends with its standard input, and gives up on a call at the timeout", async (t) => {
  const running = await start(t, {
    POSTERN_EXIT_WITH_STDIN: "1",
    POSTERN_SHUTDOWN_TIMEOUT: "100ms",
  });
  const refused = assert.rejects(running.validate(["waits"]));
  await running.logged({ message: "waiting" });
  running.child.stdin.end();
  assert.equal(await running.status, 2);
  await refused;
});

test("only a clean stop on SIGTERM gives 0, where that is asked for", async (t) => {
  const env = { POSTERN_EXIT_ZERO_ON_SIGTERM: "true" };
  const clean = await start(t, env);
  clean.child.kill("SIGTERM");
  assert.equal(await clean.status, 0);

  const busy = await start(t, { ...env, POSTERN_SHUTDOWN_TIMEOUT: "100ms" });
  const refused = assert.rejects(busy.validate(["waits"]));
  await busy.logged({ message: "waiting" });
  busy.child.kill("SIGTERM");
  assert.equal(await busy.status, 143);
  await refused;
});

test("a fault at the start is named, with the status 2", async (t) => {
  const files = { POSTERN_GRPC_CERT: "absent.crt", POSTERN_GRPC_KEY: "a", POSTERN_GRPC_CA: "b" };
  for (const [env, expected] of [
    [{ BROKEN: "1" }, /^error: .*its mode is 'Bad'.*\nerror: .*did you mean "v1\/Pod"/],
    [{ POSTERN_LISTEN: "soon" }, /^error: POSTERN_LISTEN is "soon"/],
    [files, /^error: absent\.crt cannot be read: ENOENT/],
  ]) {
    const { status, lines } = backend(t, "unruly", env);
    assert.equal(await status, 2);
    assert.match(lines.join("\n"), expected);
  }
});
