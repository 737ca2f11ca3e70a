import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";

import { authority } from "./certificates.js";
import { freePort, launch, POSTERN, until } from "./processes.js";

/** One HTTPS exchange, with the identity's certificate. */
export function exchange(url, identity, { body, ...options } = {}) {
  const pem = Object.fromEntries(
    Object.entries(identity).map(([key, it]) => [key, readFileSync(it)]),
  );
  const headers = { "content-type": "application/json", ...options.headers };
  return new Promise((resolve, reject) => {
    const answered = async (reply) =>
      resolve({ status: reply.statusCode, text: await text(reply) });
    request(url, { ...pem, ...options, headers, agent: false }, answered)
      .on("error", reject)
      .end(body);
  });
}

/** Starts the real gateway, and gives the function that posts a review to it. */
export async function gateway(t, evaluator, env) {
  const [identity, address] = [authority(t)("gateway"), `127.0.0.1:${await freePort()}`];
  const tls = ["--tls-cert", identity.cert, "--tls-key", identity.key, "--api-path", "token"];
  launch(t, POSTERN, ["gateway", "--evaluator", evaluator, "--listen", address, ...tls], { env });
  const isReady = async () =>
    (await exchange(`https://${address}/readyz`, identity)).status === 200;
  await until("the gateway is ready", isReady);
  return async (phase, review, { seconds = 30, headers } = {}) => {
    const body = typeof review === "string" ? review : JSON.stringify(review);
    const url = `https://${address}/${phase}/token?timeout=${seconds}s`;
    const { response } = JSON.parse(
      (await exchange(url, identity, { method: "POST", body, headers })).text,
    );
    return { ...response, patch: response.patch && String(Buffer.from(response.patch, "base64")) };
  };
}
