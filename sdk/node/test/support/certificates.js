import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { folder } from "./processes.js";

/** Makes a CA, and gives the function that issues its certificates for 127.0.0.1. */
export function authority(t) {
  const home = folder(t);
  const make = (name, ...args) => {
    const [cert, key] = [join(home, `${name}.crt`), join(home, `${name}.key`)];
    const fixed = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
    const subject = ["-subj", `/CN=${name}/O=system:masters`];
    execFileSync("openssl", [...fixed, ...subject, "-out", cert, "-keyout", key, ...args], {
      stdio: "pipe",
    });
    return { cert, key };
  };
  const ca = make("ca");
  return (name, address = "127.0.0.1") => ({
    ...make(
      name,
      ...["-CA", ca.cert, "-CAkey", ca.key],
      ...["-addext", "basicConstraints=CA:FALSE", "-addext", `subjectAltName=IP:${address}`],
    ),
    ca: ca.cert,
  });
}

export function tlsEnv({ cert, key, ca }) {
  return { POSTERN_GRPC_CERT: cert, POSTERN_GRPC_KEY: key, POSTERN_GRPC_CA: ca };
}
