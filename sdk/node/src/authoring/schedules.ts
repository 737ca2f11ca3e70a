import type { Schedule } from "../core/index.js";
import type { ScheduleOptions } from "./capability.js";
import type { Faults } from "./faults.js";

const OPTIONS = {
  name: "string",
  everySeconds: "number",
  cron: "string",
  startTime: "object",
  completions: "number",
} as const;

export function scheduleOf(written: ScheduleOptions, faults: Faults): Schedule {
  const {
    name = "",
    everySeconds,
    cron,
    startTime,
    completions,
  } = faults.options(written, OPTIONS);
  if ((everySeconds === undefined) === (cron === undefined)) {
    faults.add("give it either everySeconds or cron");
  }
  for (const [option, count] of Object.entries({ everySeconds, completions })) {
    if (count === undefined || (Number.isSafeInteger(count) && count > 0)) continue;
    faults.add(`its ${option} is ${String(count)}; use a whole number, from 1`);
  }
  const isDate = startTime instanceof Date && !Number.isNaN(startTime.getTime());
  if (startTime !== undefined && !isDate) faults.add("its startTime is not a valid Date");
  return {
    name,
    everySeconds,
    cron,
    completions,
    ...(isDate && { startTime: startTime.toISOString() }),
  };
}
