// Log lines on standard error. They are written directly, as a worker's streams need the main thread.

import { writeSync } from "node:fs";
import { isatty } from "node:tty";

import type { Log } from "../core/index.js";
import type { Config } from "./config.js";

const LEVELS = ["error", "warn", "info", "debug", "trace"];
const STDERR = 2;

export function createLog({ logLevel, logFormat }: Pick<Config, "logLevel" | "logFormat">): Log {
  const isText = logFormat === "text" || (logFormat === "auto" && isatty(STDERR));
  return (level, message, fields = {}) => {
    if (LEVELS.indexOf(level) > LEVELS.indexOf(logLevel)) return;
    const head = { timestamp: new Date().toISOString(), level: level.toUpperCase(), message };
    const pairs = Object.entries(fields).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const text = [...Object.values(head), ...pairs].join(" ");
    writeLine(isText ? text : JSON.stringify({ ...head, ...fields }));
  };
}

export function writeLine(line: string): void {
  try {
    writeSync(STDERR, `${line}\n`);
  } catch {
    // A reader that is slow or gone must not stop requests.
  }
}
