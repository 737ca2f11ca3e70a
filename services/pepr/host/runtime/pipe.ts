// The socket to Postern, which is standard input. Standard output stays the module's own.
//
// In: three 32-bit lengths, then a JSON header and two parts that are JSON too, which need no
// escaping this way. Out: lines of a call's number, or 0 for news, then a space and JSON.

import { Socket } from "node:net";
import { Readable } from "node:stream";

const PREFIX = 12;
/** JSON.stringify escapes half a surrogate pair, which has no UTF-8. */
const HALF_PAIR = /\\(?:\\|(ud[89a-f][0-9a-f]{2}))/g;

export type Receive = (header: unknown, first: string, second: string) => void;

export class Frames {
  #chunks: Buffer[] = [];
  #length = 0;
  #needed = PREFIX;

  constructor(private readonly receive: Receive) {}

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    if (this.#length < this.#needed) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    let start = 0;
    for (this.#needed = PREFIX; bytes.length - start >= PREFIX; this.#needed = PREFIX) {
      const first = start + PREFIX + bytes.readUInt32LE(start);
      const second = first + bytes.readUInt32LE(start + 4);
      const end = second + bytes.readUInt32LE(start + 8);
      this.#needed = end - start;
      if (end > bytes.length) break;
      const header: unknown = JSON.parse(bytes.toString("utf8", start + PREFIX, first));
      start = end;
      this.receive(
        header,
        bytes.toString("utf8", first, second),
        bytes.toString("utf8", second, end),
      );
    }
    this.#length = bytes.length - start;
    this.#chunks = this.#length > 0 ? [bytes.subarray(start)] : [];
  }
}

export function lineOf(id: number, message: unknown): string {
  const json = JSON.stringify(message);
  const whole = json.includes("\\ud")
    ? json.replace(HALF_PAIR, (all, half) => (half ? "\ufffd" : all))
    : json;
  return `${String(id)} ${whole}\n`;
}

export class Pipe {
  readonly socket = new Socket({ fd: 0, readable: true, writable: true });
  #unsent = "";

  constructor(receive: Receive) {
    Object.defineProperty(process, "stdin", { value: Readable.from([]) });
    const frames = new Frames(receive);
    this.socket.on("data", (chunk: Buffer) => {
      frames.push(chunk);
    });
    this.socket.on("error", () => undefined).on("close", () => process.exit(1));
    process.on("exit", this.flush);
  }

  /** What is sent in one turn of the event loop goes out in one write. */
  send(id: number, message: unknown): void {
    if (this.#unsent === "") setImmediate(this.flush);
    this.#unsent += lineOf(id, message);
  }

  readonly flush = (): void => {
    if (this.#unsent !== "" && this.socket.writable) this.socket.write(this.#unsent);
    this.#unsent = "";
  };

  /** Exits once all has been written. */
  exit(status: number): void {
    this.flush();
    this.socket.write("", () => process.exit(status));
  }
}
