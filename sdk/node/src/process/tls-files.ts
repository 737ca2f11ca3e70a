import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";

import { textOf, type Log } from "../core/index.js";
import type { TlsPaths } from "./config.js";

export type Pem = Record<keyof TlsPaths, string>;

/** The files for mutual TLS, as they are now. A set that is broken, as in mid-swap, is passed over. */
export class TlsFiles {
  #good: Pem;
  #fault?: string;

  /** It throws if they cannot be used. */
  constructor(
    private readonly paths: TlsPaths,
    private readonly log: Log,
  ) {
    this.#good = this.#checked(this.#read());
  }

  /** Gives the same object for as long as the files stay the same. */
  current(): Pem {
    try {
      const pem = this.#read();
      if (JSON.stringify(pem) !== JSON.stringify(this.#good)) {
        this.#good = this.#checked(pem);
        this.log("info", "reloaded the certificates", { file: this.paths.cert });
      }
      this.#fault = undefined;
    } catch (thrown) {
      const cause = textOf(thrown);
      if (cause !== this.#fault) this.log("warn", "keeping the earlier certificates", { cause });
      this.#fault = cause;
    }
    return this.#good;
  }

  #read(): Pem {
    const { cert, key, ca } = this.paths;
    return { cert: readText(cert), key: readText(key), ca: readText(ca) };
  }

  #checked(pem: Pem): Pem {
    const { cert, key, ca } = this.paths;
    explain(`${ca} holds no certificate in PEM`, () => new X509Certificate(pem.ca));
    explain(`${cert} holds no certificate in PEM`, () => new X509Certificate(pem.cert));
    explain(`${key} is not the key of ${cert}, in PEM`, () => createSecureContext(pem));
    return pem;
  }
}

function readText(path: string): string {
  const bytes = explain(`${path} cannot be read`, () => readFileSync(path));
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

function explain<T>(fault: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new Error(fault, { cause });
  }
}
