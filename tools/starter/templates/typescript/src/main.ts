// The module's backend.

import { approve, Backend, Capability, deny } from "@postern/sdk";

const pods = new Capability("pods");
pods
  .when("Pod")
  .mutate((request) => request.setLabel("example.com/admitted", "true"), { name: "label" });

// Pods, and Deployments, Jobs and the others that make them.
pods.when("workloads").validate(
  ({ object }) => {
    const workload = object.spec?.jobTemplate ?? object;
    const { spec } = workload.spec?.template ?? workload.template ?? workload;
    const containers = [spec?.containers, spec?.initContainers, spec?.ephemeralContainers].flat();
    const floating = containers.find((container) => container?.image?.endsWith(":latest"));
    return floating ? deny(`${floating.image} uses the tag latest`) : approve();
  },
  { name: "pinned-images" },
);

await new Backend("backend").add(pods).run();
