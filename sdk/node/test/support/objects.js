import { compile } from "../../dist/authoring/compile.js";
import { describe } from "../../dist/core/index.js";
import { Reads } from "../../dist/handlers/reads.js";

export const described = (backend, salt) =>
  describe(compile(backend, { reads: new Reads() }), salt);

export function pod(metadata = {}, spec = {}) {
  const named = { name: "web", namespace: "shop", ...metadata };
  return { apiVersion: "v1", kind: "Pod", metadata: named, spec: { containers: [], ...spec } };
}

/** An AdmissionReview for the creation of an object of the core group. */
export function review(object, fields = {}) {
  const type = { group: "", version: "v1" };
  const request = {
    uid: "1",
    operation: "CREATE",
    kind: { ...type, kind: object.kind },
    resource: { ...type, resource: `${object.kind.toLowerCase()}s` },
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    userInfo: { username: "admin" },
    object,
    ...fields,
  };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request };
}
