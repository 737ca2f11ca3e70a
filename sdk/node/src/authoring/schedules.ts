import { CronPattern } from "croner";

import { textOf, type Schedule } from "../core/index.js";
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
  faults.subdomain(name);
  if ((everySeconds === undefined) === (cron === undefined)) {
    faults.add("give it either everySeconds or cron");
  }
  for (const [option, count] of Object.entries({ everySeconds, completions })) {
    if (count === undefined || (Number.isSafeInteger(count) && count > 0)) continue;
    faults.add(`its ${option} is ${String(count)}; use a whole number, from 1`);
  }
  try {
    if (cron !== undefined) new CronPattern(cron, "UTC", { mode: "5-part", sloppyRanges: true });
  } catch (thrown) {
    faults.add(`"${cron ?? ""}" is not five cron fields, such as "0 3 * * *": ${textOf(thrown)}`);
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
