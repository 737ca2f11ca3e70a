import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { loadAllYaml } from "@kubernetes/client-node";

import { Site } from "../backends/sites.js";
import { authority, tlsEnv } from "../support/certificates.js";
import { exchange } from "../support/gateway.js";
import { backend, folder, freePort, launch, POSTERN, until } from "../support/processes.js";

async function controlPlane(t, home, issue) {
  const [admin, serving] = [issue("admin"), issue("apiserver")];
  const [etcd, peer] = [await freePort(), await freePort()].map((it) => `http://127.0.0.1:${it}`);
  const port = await freePort();
  launch(t, "etcd", [
    ...[`--data-dir=${join(home, "etcd")}`, "--unsafe-no-fsync"],
    ...[
      `--listen-client-urls=${etcd}`,
      `--advertise-client-urls=${etcd}`,
      `--listen-peer-urls=${peer}`,
    ],
    ...[`--initial-advertise-peer-urls=${peer}`, `--initial-cluster=default=${peer}`],
  ]);
  launch(t, "kube-apiserver", [
    ...[`--etcd-servers=${etcd}`, `--secure-port=${port}`, `--client-ca-file=${admin.ca}`],
    ...[`--tls-cert-file=${serving.cert}`, `--tls-private-key-file=${serving.key}`],
    ...[
      `--service-account-key-file=${serving.cert}`,
      `--service-account-signing-key-file=${serving.key}`,
    ],
    ...[
      "--service-account-issuer=https://kubernetes.default.svc",
      "--endpoint-reconciler-type=none",
    ],
    ...[
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--service-cluster-ip-range=10.96.0.0/16",
    ],
  ]);
  const server = `https://127.0.0.1:${port}`;
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server, "certificate-authority": admin.ca } }],
    users: [{ name: "test", user: { "client-certificate": admin.cert, "client-key": admin.key } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(join(home, "kubeconfig"), JSON.stringify(kubeconfig));
  // It answers reads before it is ready for writes.
  const isReady = async () => (await exchange(`${server}/readyz`, admin)).status === 200;
  await until("the API server is ready", isReady);
  return async (method, path, object) => {
    const { status, text } = await exchange(server + path, admin, {
      method,
      body: JSON.stringify(object),
    });
    assert.ok(status < 300 || (status === 404 && method === "GET"), text);
    return status === 404 ? undefined : JSON.parse(text);
  };
}

test("an operator behind the watcher, on a real API server", async (t) => {
  const [home, issue] = [folder(t), authority(t)];
  const api = await controlPlane(t, home, issue);
  const [KUBECONFIG, listen] = [join(home, "kubeconfig"), `127.0.0.1:${await freePort()}`];
  const operator = backend(t, "operator", {
    KUBECONFIG,
    POSTERN_WATCHER: `https://${listen}`,
    ...tlsEnv(issue("operator")),
  });
  const { metadata } = await until("the default namespace exists", () =>
    api("GET", "/api/v1/namespaces/default"),
  );
  for (const crd of [Site.definition, ...loadAllYaml(String(execFileSync(POSTERN, ["crds"])))]) {
    await api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
  }
  writeFileSync(
    join(home, "postern.yaml"),
    "{apiVersion: postern.dev/v1, kind: Module, metadata: {name: test}}",
  );
  const evaluator = `operator=https://${await operator.address("grpc")}`;
  const args = [
    "watcher",
    "-p",
    home,
    "--listen",
    listen,
    "--namespace",
    "default",
    "--evaluator",
    evaluator,
  ];
  launch(t, POSTERN, args, { env: { KUBECONFIG, ...tlsEnv(issue("watcher")) } });

  const maps = "/api/v1/namespaces/default/configmaps";
  await api("POST", maps, { metadata: { name: "shop", labels: { site: "yes" } } });
  const secret = await until("it is reconciled", () =>
    api("GET", "/api/v1/namespaces/default/secrets/shop"),
  );
  assert.equal(atob(secret.data.home), metadata.uid);
  await operator.logged({ message: "watched", operation: "CREATE" });
  await operator.logged({ message: "ran", number: 2 });

  await until("it is held", async () =>
    (await api("GET", `${maps}/shop`)).metadata.finalizers.includes("example.com/site"),
  );
  await api("DELETE", `${maps}/shop`);
  await operator.logged({ message: "released", held: metadata.uid });
  await until("it is gone", async () => !(await api("GET", `${maps}/shop`)));

  await t.test("children, status, Events and the client, on a kind made from schemas", async () => {
    const sites = "/apis/example.com/v1/namespaces/default/sites";
    const create = (name, spec) =>
      api("POST", sites, { apiVersion: "example.com/v1", kind: "Site", metadata: { name }, spec });
    const reaches = (name, reason) =>
      until(`${name} is ${reason}`, async () => {
        const { status } = await api("GET", `${sites}/${name}`);
        return status.conditions[0].reason === reason && status;
      });
    const spec = {
      ...{ owner: null, tier: null, port: "http", tags: { a: true }, pair: ["a", 1] },
      ...{ extra: { known: [1], more: 2 }, tree: { branches: [{ branches: [] }] } },
      source: { type: "git", url: "https://example.com/site" },
    };
    await assert.rejects(create("first", { tier: "webs" }), /spec\.tier/);
    assert.deepEqual((await create("first", spec)).spec, { ...spec, pages: ["index"] });
    const { uids } = await reaches("first", "Published");
    assert.deepEqual(uids, [(await api("GET", `${maps}/index`)).metadata.uid]);
    await until("it has an Event", async () => {
      const { items } = await api("GET", "/api/v1/namespaces/default/events");
      return items.some((it) => it.reason === "Published");
    });

    await create("second");
    await reaches("second", "conflict");
    await api("DELETE", `${sites}/first`);
    await operator.logged({ message: "finalized", asItself: true });
    await until("it is gone", async () => !(await api("GET", `${sites}/first`)));
    await api("DELETE", `${maps}/index`);
    // Its failure was permanent, so only the mapper wakes it.
    await api("POST", "/api/v1/namespaces/default/serviceaccounts", {
      metadata: { name: "second" },
    });
    await reaches("second", "Published");
  });
});
