// The two sockets: gRPC, and the probes and metrics.

import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";

import type { Log } from "../core/index.js";
import type { Address } from "../process/config.js";
import type { TlsFiles } from "../process/tls-files.js";
import type { Metrics } from "./metrics.js";

const HANDSHAKE_MS = 10_000;
const OPEN_METRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/** Gives the address that it is bound to. */
export async function listen(server: Server, name: string, at: Address, log: Log): Promise<string> {
  await once(server.listen(at), "listening").catch((cause: unknown) => {
    throw new Error(`cannot listen on ${at.host}:${String(at.port)}`, { cause });
  });
  server.on("error", ({ message }) =>
    log("warn", "cannot accept a connection", { cause: message }),
  );
  const { address: host, family, port } = server.address() as AddressInfo;
  const address = `${family === "IPv6" ? `[${host}]` : host}:${String(port)}`;
  log("info", "listening", { listener: name, address });
  return address;
}

/** Hands over each connection, after a handshake with the files as they are at that moment. */
export function grpcListener(accept: (socket: Socket) => void, log: Log, files?: TlsFiles): Server {
  if (!files) return createServer({ noDelay: true }, accept);
  let pem = files.current();
  const mutual = { requestCert: true, rejectUnauthorized: true, handshakeTimeout: HANDSHAKE_MS };
  const tls = createTlsServer({ ...pem, ...mutual, ALPNProtocols: ["h2"] }, accept);
  tls.on("tlsClientError", ({ message }, socket) => {
    log("debug", "a TLS handshake failed", { cause: message });
    socket.destroy();
  });
  return createServer({ noDelay: true }, (socket) => {
    const now = files.current();
    if (now !== pem) tls.setSecureContext((pem = now));
    tls.emit("connection", socket);
  });
}

export function adminListener(unreadiness: () => string | undefined, metrics: Metrics): Server {
  return createHttpServer((request, response) => {
    const [path] = (request.url ?? "").split("?");
    const reason = path === "/readyz" ? unreadiness() : undefined;
    if (path === "/metrics") response.setHeader("content-type", OPEN_METRICS).end(metrics.encode());
    else if (path !== "/healthz" && path !== "/readyz") response.writeHead(404).end();
    else response.writeHead(reason ? 503 : 200).end(`${reason ?? "ok"}\n`);
  });
}
