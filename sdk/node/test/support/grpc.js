import { readFileSync } from "node:fs";

import { Client, credentials, Metadata } from "@grpc/grpc-js";

import { Evaluator } from "../../dist/generated/postern/v1/evaluator_pb.js";
import { decoder, encoder, pathOf } from "../../dist/process/wire.js";

export function dial(t, address, identity) {
  const pem =
    identity &&
    [identity.ca, identity.key, identity.cert].map((it) => (it ? readFileSync(it) : null));
  const security = pem ? credentials.createSsl(...pem) : credentials.createInsecure();
  const options = { "grpc.use_local_subchannel_pool": 1, "grpc.enable_http_proxy": 0 };
  const client = new Client(address, security, options);
  t.after(() => client.close());
  const send = (path, encode, decode, request, ms = 60_000) =>
    new Promise((resolve, reject) => {
      const done = (error, response) => (error ? reject(error) : resolve(response));
      client.makeUnaryRequest(
        path,
        encode,
        decode,
        request,
        new Metadata(),
        { deadline: Date.now() + ms },
        done,
      );
    });
  const call = (name, request = {}, ms) => {
    const method = Evaluator.method[name];
    return send(pathOf(method), encoder(method.input), decoder(method.output), request, ms);
  };
  const raw = (path, bytes) => send(path, Buffer.from, Buffer.from, bytes);
  /** The `status` field of the answer: 1 is SERVING. */
  const health = async () => (await raw("/grpc.health.v1.Health/Check", []))[1];
  const admit = async (phase, ids, review, ms) => {
    const { revision } = await call("describe");
    const sent = {
      revision,
      review: Buffer.from(JSON.stringify(review)),
      bindings: ids.map((id) => ({ id })),
    };
    return (await call(phase, sent, ms)).outcomes;
  };
  const stream = () => {
    const { admit: it } = Evaluator.method;
    return client.makeBidiStreamRequest(pathOf(it), encoder(it.input), decoder(it.output));
  };
  return { call, raw, health, admit, stream };
}
