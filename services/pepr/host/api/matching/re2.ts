// Hands Postern a JavaScript pattern where RE2 is sure to read it the same way.

/** Keeps groups well within RE2's depth. */
const LONGEST_SOURCE = 400;
/** RE2's limit on counted repeats, multiplied where they nest. */
const MOST_REPEATS = 1000;
/** On other characters the dialects differ, so a name with one is always left to the host. */
const NOT_PRINTABLE_ASCII = "[^ -~]";

const ESCAPED_SIGN = /\\[!-/:-@[-`{-~]/.source;
const SHORTHAND = /\\[dDwWsS]/.source;
const CLASS_CHARACTER = `(?:${ESCAPED_SIGN}|[ -,.-Z^-~])`;
const CLASS = `\\[(?:\\^|(?!\\^))(?!\\])-?(?:${SHORTHAND}|${CLASS_CHARACTER}(?:-${CLASS_CHARACTER})?)*-?\\]`;
const GROUP = /\((?:\?:|(?!\?))/.source;
const COUNT = /\{(?<least>0|[1-9]\d*)(?:,(?<most>0|[1-9]\d*)?)?\}/.source;
const PLAIN = /[ -')-Z^-z|~]/.source;
const TOKEN = new RegExp(
  [ESCAPED_SIGN, SHORTHAND, "\\\\[bB]", CLASS, GROUP, COUNT, PLAIN].join("|"),
  "gy",
);

/**
 * RE2 patterns, of which one matches whenever one of `patterns` does. There are none if that cannot
 * be said in RE2, or if the empty text matches: Postern takes that for no name, which never does.
 */
export function asRe2(patterns: RegExp[]): string[] {
  if (patterns.length === 0 || patterns.some((it) => it.test("") || !isPortable(it))) return [];
  const sources = patterns.map((it) => (it.ignoreCase ? `(?i)${it.source}` : it.source));
  return [...sources, NOT_PRINTABLE_ASCII];
}

function isPortable({ source, flags }: RegExp): boolean {
  if (source.length > LONGEST_SOURCE || flags.includes("v")) return false;
  let read = 0;
  let repeats = 1;
  for (const { 0: token, groups } of source.matchAll(TOKEN)) {
    read += token.length;
    repeats *= Math.max(1, Number(groups?.most ?? groups?.least ?? 1));
  }
  return read === source.length && repeats <= MOST_REPEATS;
}
