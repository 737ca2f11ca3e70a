import type { ApiClass, Surroundings } from "../handlers/context.js";

/** Clients of the API server, found as `kubectl` finds it, and made on first use. */
export function clusterClients(fieldManager: string): Surroundings["client"] {
  const made = new Map<ApiClass<unknown> | undefined, unknown>();
  return async (api) => {
    if (made.has(api)) return made.get(api);
    const k8s = await import("@kubernetes/client-node").catch((cause: unknown) => {
      throw new Error("client() needs @kubernetes/client-node in your project", { cause });
    });
    const config = new k8s.KubeConfig();
    config.loadFromDefault();
    // By this the watcher knows the backend's own writes. Every request passes here.
    const authenticate = config.applySecurityAuthentication.bind(config);
    config.applySecurityAuthentication = (request) => {
      request.setHeaderParam("User-Agent", fieldManager);
      return authenticate(request);
    };
    // Where it finds nothing, the library makes up a cluster on localhost.
    if (config.getCurrentContext() === "loaded-context") {
      throw new Error("there is no cluster; set KUBECONFIG, or run in a Pod");
    }
    const client = api
      ? config.makeApiClient(api as Parameters<typeof config.makeApiClient>[0])
      : k8s.KubernetesObjectApi.makeApiClient(config);
    made.set(api, client);
    return client;
  };
}
