// Exported as `PeprUtils`.

interface WithData {
  data?: Record<string, string>;
}

/** The text that a module sees decoded: printable ASCII, and any white space. */
export const isAscii = /^[ -~\s]*$/;

export function base64Decode(encoded: string): string {
  return Buffer.from(encoded, "base64").toString();
}

export function base64Encode(text: string): string {
  return Buffer.from(text).toString("base64");
}

/** Decodes the values of `data` that are ASCII, in place, and gives the keys of the others. */
export function convertFromBase64Map(holder: WithData): string[] {
  const data = (holder.data ??= {});
  const untouched: string[] = [];
  for (const [key, encoded] of Object.entries(data)) {
    const text = base64Decode(encoded ?? "");
    if (isAscii.test(text)) data[key] = text;
    else untouched.push(key);
  }
  return untouched;
}

/** Encodes the values of `data` in place, but for those under the keys in `untouched`. */
export function convertToBase64Map(holder: WithData, untouched: string[]): void {
  const data = (holder.data ??= {});
  for (const [key, text] of Object.entries(data)) {
    if (!untouched.includes(key)) data[key] = base64Encode(text);
  }
}
