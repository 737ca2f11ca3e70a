import assert from "node:assert/strict";
import { test } from "node:test";

import { approve, Backend, Capability } from "../../dist/index.js";
import { readConfig } from "../../dist/process/config.js";
import { described } from "../support/objects.js";

function description(write, salt) {
  const capability = new Capability("c", { namespaces: ["shop", "kube-system"] });
  const backend = new Backend("test").add(capability);
  write(capability, backend);
  return described(backend, salt);
}

test("each fault in a backend is named", () => {
  const pods = (c) => c.when("Pod");
  for (const [write, fault] of [
    [(c) => c.when("apps/Deployment").validate(approve), /is not a kind/],
    [(c) => c.when("example.com/v1/Box").validate(approve), /needs new CustomKind/],
    [(c) => pods(c).isDeleted().mutate(approve), /mutate sees only create, update/],
    [(c) => pods(c).subresource("exec").validate(approve), /only connect/],
    [(c) => pods(c).subresource("status").watch(approve), /watch sees no event/],
    [(c) => pods(c).withLabel("a", 1).validate(approve), /1 among its labels is not a string/],
    [(c) => pods(c).validate(approve, { mod: "warn" }), /no option "mod"/],
    [(c) => pods(c).validate(approve, { mode: "Warn" }), /must be enforce or warn or audit/],
    [(c) => pods(c).validate(approve, "name"), /give an object/],
    [(c) => pods(c).validate(), /not a function/],
    [(c) => c.schedule({ name: "a", everySeconds: 0.5 }, approve), /whole number/],
    [(c) => c.schedule({ name: "a" }, approve), /either everySeconds or cron/],
    [(c) => c.reads("workloads"), /not one kind/],
    [(c) => pods(c).owns("Secret").watch(approve), /owns\(\) is for reconcile/],
    [(c) => pods(c).owns("Secrets").reconcile(approve), /unknown kind/],
    [(c) => pods(c).updates("some").reconcile(approve), /must be all or generation/],
  ]) {
    assert.throws(
      () => description(write),
      ({ faults }) => (assert.match(faults.join("\n"), fault), faults.length === 1),
    );
  }
});

test("a description has default names and events, needs, and a revision", () => {
  class V1Job {}
  const write = (c) => {
    c.when(V1Job)
      .mutate(approve, { severity: "high", category: "Jobs" })
      .mutate(approve)
      .reconcile(approve, { queue: "kindAndNamespace" });
    c.reads("Deployment", "apps/v1/Deployment").needs("Pod", ["patch"], { subresource: "status" });
  };
  const { capabilities, reads, access, revision } = description(write);
  const summary = ({ name, queue, filter }) => [name, queue, filter.targets[0].operations.length];
  assert.deepEqual(capabilities[0].bindings.map(summary), [
    ["mutate-job", undefined, 1],
    ["mutate-job-2", undefined, 1],
    ["reconcile-job", "QUEUE_KIND_AND_NAMESPACE", 2],
  ]);
  const [{ severity, category }] = capabilities[0].bindings;
  assert.deepEqual([severity, category], ["SEVERITY_HIGH", "Jobs"]);
  assert.deepEqual(reads, [
    { group: "apps", version: "v1", kind: "Deployment", resource: "deployments" },
  ]);
  assert.deepEqual(access, [{ apiGroups: [""], resources: ["pods/status"], verbs: ["patch"] }]);
  assert.equal(description(write).revision, revision);
  assert.notEqual(description(write, "another build").revision, revision);
});

test("flags win over variables, and plain gRPC stays on loopback", () => {
  const env = {
    POSTERN_LISTEN: "1",
    POSTERN_SHUTDOWN_DELAY: "1m 500ms",
    POSTERN_WATCHER: " ",
    POSTERN_LOG_LEVEL: "WARNING",
  };
  const { listen, shutdownDelayMs, watchers, maxReviewBytes, logLevel } = readConfig(
    ["--listen=[::1]:2"],
    env,
  );
  assert.deepEqual(
    [listen, shutdownDelayMs, watchers, maxReviewBytes, logLevel],
    [{ host: "::1", port: 2 }, 60_500, [], 32 << 20, "warn"],
  );
  for (const [flag, fault] of [
    ["--listen=0.0.0.0:1", /needs mutual TLS/],
    ["--watcher=http://127.0.0.1:1,http://watcher.invalid:1", /needs mutual TLS/],
    ["--watcher=https://127.0.0.1:1", /https needs/],
    ["--watcher=127.0.0.1:1", /write it like/],
    ["--grpc-cert=a", /needs all of/],
    ["--shutdown-timeout=5", /500ms, 5s or 2m/],
    ["--max-concurrency=0", /--max-concurrency is "0"/],
    ["--lissen=1", /lissen/],
  ]) {
    assert.throws(() => readConfig([flag], {}), fault);
  }
  assert.equal(readConfig(["--listen=0.0.0.0:1", "--grpc-insecure"], {}).listen.host, "0.0.0.0");
});
