import type { KubernetesObject } from "kubernetes-fluent-client";

import type { AdmissionRequest } from "../types.js";
import { base64Encode, convertFromBase64Map } from "../utils.js";

type Secret = KubernetesObject & { data?: Record<string, string> };

const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

export function isSecret({ kind }: AdmissionRequest): boolean {
  return kind.kind === "Secret" && kind.version === "v1" && !kind.group;
}

/** A Secret's `data` as callbacks see it: ASCII values decoded, and the others still in base64. */
export class DecodedSecret {
  readonly #stillEncoded: Map<string, string>;

  /** Decodes in place. */
  constructor(secret: Secret) {
    const keys = convertFromBase64Map(secret);
    this.#stillEncoded = new Map(keys.map((key) => [key, secret.data?.[key] ?? ""]));
  }

  /** The Secret as the API server takes it. */
  encode(secret: Secret): Secret {
    const entries = Object.entries<unknown>(secret.data ?? {})
      .filter(([, value]) => value != null)
      .map(([key, value]) => [key, this.#encode(key, value)] as const);
    return { ...secret, data: Object.fromEntries(entries) };
  }

  #encode(key: string, value: unknown): string {
    if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
    if (typeof value !== "string") {
      throw new Error(`it set the Secret's data[${JSON.stringify(key)}] to what is not a string`);
    }
    const encoded = this.#stillEncoded.get(key);
    if (encoded === undefined) return base64Encode(value);
    if (value === encoded || isBase64(value)) return value;
    // The callback took the value for text. Its own bytes go where its base64 stands in the result.
    const bytes = Buffer.from(encoded, "base64");
    const parts = value.split(encoded).flatMap((text) => [bytes, Buffer.from(text)]);
    return Buffer.concat(parts.slice(1)).toString("base64");
  }
}

/** As the API server reads it, which passes over line breaks. */
function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && BASE64.test(joined);
}
