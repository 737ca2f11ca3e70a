// Gives each ConfigMap that asks for it a Secret, and holds its name until it is deleted.

import { CoreV1Api, V1Namespace } from "@kubernetes/client-node";

import { Backend, Capability } from "../../dist/index.js";
import { typed } from "./sites.js";

const say = (message, fields) => console.log(JSON.stringify({ message, ...fields }));

const sites = new Capability("sites", { store: true })
  .reads(V1Namespace)
  .needs("Secret", ["create"]);
sites
  .when("ConfigMap")
  .withLabel("site")
  .watch(({ operation }) => say("watched", { operation }))
  .reconcile(async (event) => {
    if (event.failures === 0) throw new Error("the first attempt fails");
    const { name, namespace } = event.object.metadata;
    const home = await event.read("Namespace", { name: namespace });
    await event.store.set(name, home.metadata.uid);
    const body = { metadata: { name }, stringData: { home: home.metadata.uid } };
    await (await event.client(CoreV1Api)).createNamespacedSecret({ namespace, body });
  })
  .finalize(
    async ({ object, store }) => {
      const held = await store.get(object.metadata.name);
      await store.remove(object.metadata.name);
      say("released", { held });
    },
    { finalizer: "example.com/site" },
  );
sites.schedule({ name: "census", everySeconds: 1, completions: 2 }, ({ number }) =>
  say("ran", { number }),
);
await new Backend("operator").add(sites, typed).run();
