import { pino, stdTimeFunctions } from "pino";

const { LOG_LEVEL, PINO_TIME_STAMP } = process.env;

export const Log = pino({
  level: LOG_LEVEL || "info",
  timestamp: PINO_TIME_STAMP === "iso" ? stdTimeFunctions.isoTime : stdTimeFunctions.epochTime,
});
