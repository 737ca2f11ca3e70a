import type { Log } from "../../../../sdk/node/src/core/index.js";

/** The host's own remarks. They go where the module's logs go. */
export const log: Log = (level, message, fields) => {
  process.stderr.write(`${JSON.stringify({ level: level.toUpperCase(), message, ...fields })}\n`);
};
