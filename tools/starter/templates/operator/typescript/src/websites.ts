// An operator that publishes each Website's content in a ConfigMap.

import { approve, Capability, CustomKind, deny } from "@postern/sdk";
import { z } from "zod";

/** The schemas give the type of its objects, and its CustomResourceDefinition. */
const Website = CustomKind.of({
  apiVersion: "example.com/v1",
  kind: "Website",
  plural: "websites",
  spec: z.object({ host: z.string(), content: z.string().default("hello") }),
  status: z.object({ url: z.string().optional() }),
});

export const websites = new Capability("websites").defines(Website);

websites
  .when(Website)
  .validate(
    ({ object }) =>
      object.spec.host.endsWith(".example.com")
        ? approve()
        : deny("the host must end with .example.com"),
    { name: "host" },
  );

websites
  .when(Website)
  .owns("v1/ConfigMap")
  .writesStatus()
  .reconcile(
    async (event) => {
      const { metadata, spec } = event.object;
      await event.applyChildren([
        {
          apiVersion: "v1",
          kind: "ConfigMap",
          metadata: { name: metadata.name },
          data: { "index.html": spec.content },
        },
      ]);
      await event.updateStatus({ url: `https://${spec.host}` });
      await event.setCondition({ type: "Ready", status: true, reason: "Published" });
    },
    { name: "publish" },
  );

// Kubernetes deletes the ConfigMap with its owner. Clean up here what lies outside the cluster.
websites
  .when(Website)
  .finalize((event) => event.recordEvent("Unpublished", `${event.object.spec.host} is gone`), {
    name: "unpublish",
    finalizer: "example.com/unpublish",
  });
