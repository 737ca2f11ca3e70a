import type { Answer, Deny } from "../core/index.js";

/** A validator's answer, from `approve` or `deny`. */
export class Verdict {
  constructor(
    readonly denial?: Deny,
    readonly warnings: string[] = [],
  ) {}

  /** The same verdict, which also shows a warning to the client. */
  warn(warning: string): Verdict {
    return new Verdict(this.denial, [...this.warnings, String(warning)]);
  }
}

/** No objection. */
export function approve(): Verdict {
  return new Verdict();
}

/** An objection. `code` is the client's HTTP status, from 400 to 599; any other means 422. */
export function deny(message: string, { code = 0 }: { code?: number } = {}): Verdict {
  const isError = Number.isInteger(code) && code >= 400 && code < 600;
  return new Verdict({ messages: [String(message ?? "")], code: isError ? code : 0 });
}

/** Whatever is not a verdict is an error, and never consent. */
export function answerOf(verdict: unknown, grounds: Answer["grounds"]): Answer {
  if (verdict instanceof Verdict)
    return { deny: verdict.denial, grounds, warnings: verdict.warnings };
  const found = verdict === undefined ? "nothing" : `a value of type ${typeof verdict}`;
  throw new TypeError(`it returned ${found}; a validator must return approve() or deny(...)`);
}
