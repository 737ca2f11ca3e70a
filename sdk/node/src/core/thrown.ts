import { inspect } from "node:util";

const MOST_CAUSES = 8;

/** The text of whatever was thrown, followed by that of its causes. */
export function textOf(thrown: unknown, depth = 0): string {
  try {
    if (typeof thrown === "string" && thrown !== "") return thrown;
    const { message, name, cause, errors } = Object(thrown) as Partial<AggregateError>;
    if (typeof message !== "string") return inspect(thrown, { breakLength: Infinity });
    const own = message || (name ?? "an error without a message");
    const inner: unknown[] = Array.isArray(errors) ? errors : cause == null ? [] : [cause];
    if (depth >= MOST_CAUSES) return own;
    const causes = inner.slice(0, depth === 0 ? MOST_CAUSES : 1).map((it) => textOf(it, depth + 1));
    const more = causes.filter((text) => !own.endsWith(` ${text}`) && own !== text).join("; ");
    return more === "" ? own : `${own}: ${more}`;
  } catch {
    return "it threw something that cannot be read";
  }
}
