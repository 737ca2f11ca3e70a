// An operator on a kind whose schema has much that a structural one cannot say as it is.

import { CustomObjectsApi } from "@kubernetes/client-node";
import { z } from "zod";

import { Capability, CustomKind, PermanentError } from "../../dist/index.js";

const Tree = z.object({
  get branches() {
    return z.array(Tree).optional();
  },
});
const spec = z.object({
  pages: z.array(z.string()).default(["index"]),
  owner: z.email().nullish(),
  port: z.union([z.int().positive(), z.string()]).default(80),
  weight: z.number().gt(0).lt(1).optional(),
  tier: z.enum(["web", "db"]).nullable().optional(),
  tags: z.record(z.string(), z.boolean()).optional(),
  pair: z.tuple([z.string(), z.int()]).optional(),
  extra: z.looseObject({ known: z.unknown() }).optional(),
  tree: Tree.optional(),
  both: z.intersection(z.object({ a: z.string() }), z.strictObject({ b: z.uuid() })).optional(),
  source: z
    .discriminatedUnion("type", [
      z.object({ type: z.literal("git"), url: z.url() }),
      z.object({ type: z.literal("inline"), text: z.string().default("") }),
    ])
    .optional(),
});
export const Site = CustomKind.of({
  ...{ apiVersion: "example.com/v1", kind: "Site", plural: "sites", spec },
  status: z.object({ uids: z.array(z.string()).optional(), secret: z.string().optional() }),
});

export const typed = new Capability("typed").defines(Site);
typed
  .when(Site)
  .owns("v1/ConfigMap")
  .watches("v1/ServiceAccount", ({ metadata }) => [{ name: metadata.name }])
  .writesStatus()
  .reconcile(async ({ object, applyChildren, updateStatus, setCondition, recordEvent }) => {
    const page = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
    const children = await applyChildren(object.spec.pages.map(page)).catch(async (error) => {
      await setCondition({ type: "Ready", status: false, reason: error.code });
      throw new PermanentError(error.message);
    });
    await updateStatus({ uids: children.map((it) => it.metadata.uid) });
    await setCondition({ type: "Ready", status: true, reason: "Published" });
    await recordEvent("Published", "all pages");
  })
  .finalize(async (event) => {
    const { name, namespace } = event.object.metadata;
    const at = { group: "example.com", version: "v1", plural: "sites", name, namespace };
    const body = [{ op: "add", path: "/status/secret", value: "none" }];
    const api = await event.client(CustomObjectsApi);
    const { metadata } = await api.patchNamespacedCustomObjectStatus({ ...at, body });
    const managers = metadata.managedFields.map((it) => it.manager);
    console.log(JSON.stringify({ message: "finalized", asItself: managers.includes("operator") }));
  });
