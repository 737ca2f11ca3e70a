// What the compiler must accept and refuse. Nothing here runs.

import { CoreV1Api, V1ConfigMap, type V1Scale } from "@kubernetes/client-node";
import { z } from "zod";

import { approve, Capability, CustomKind } from "../../src/index.js";

const is = <T>(value: T): T => value;
const capability = new Capability("types");

capability.when("Pod").mutate(async (request) => {
  is<string | undefined>(request.object.spec?.containers[0]?.image);
  is<string | undefined>(request.object.metadata?.creationTimestamp);
  request.merge({ spec: { hostname: null, containers: [{ name: "app", image: "app:1" }] } });
  // @ts-expect-error A Pod has no replicas.
  request.object.spec?.replicas;
  is<string | undefined>((await request.read(V1ConfigMap, { name: "a" }))?.data?.key);
  await (await request.client(CoreV1Api)).listNamespace();
  await (await request.client()).create({ kind: "Pod", metadata: { name: request.name } });
});

capability.when("networking.k8s.io/v1/NetworkPolicy").watch(({ object }) => {
  is<unknown[] | undefined>(object.spec?.ingress?.[0]?.from);
  // @ts-expect-error The library's name for the field is not the API's.
  object.spec?.ingress?.[0]?._from;
});

const deployments = capability.when("apps/v1/Deployment");
deployments.subresource<V1Scale>("scale").validate(({ object }) => {
  is<number | undefined>(object.spec?.replicas);
  return approve();
});
// @ts-expect-error A validator gives a verdict.
deployments.validate(() => true);
// @ts-expect-error Only a mutation is reinvoked.
deployments.validate(approve, { reinvoke: true });
// @ts-expect-error A filter comes before the actions.
deployments.validate(approve).isCreated();

const names = { apiVersion: "example.com/v1", kind: "Widget", plural: "widgets" };
capability.when(new CustomKind<{ spec: { size: number } }>(names)).reconcile(({ object }) => {
  is<string | undefined>(object.metadata?.name);
  // @ts-expect-error It is a number.
  is<string>(object.spec.size);
});
const Typed = CustomKind.of({
  ...names,
  spec: z.object({ size: z.int().default(1) }),
  status: z.object({ url: z.string().optional() }),
});
capability
  .when(Typed)
  .watches("Secret", (secret) => [{ name: secret.type ?? "" }])
  .reconcile(async ({ object, applyChildren, updateStatus }) => {
    is<number>(object.spec.size);
    is<string | undefined>(object.status?.conditions?.[0]?.reason);
    await applyChildren([new V1ConfigMap(), { kind: "Secret", data: {} }]);
    await updateStatus({ url: null });
    // @ts-expect-error It is a string.
    await updateStatus({ url: 1 });
  });
capability.when("workloads").watch(({ object }) => object.spec.anything);
