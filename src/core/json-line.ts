/**
 * Serializes `value` as one line of NDJSON. It also escapes U+0085, U+2028 and U+2029, which JSON allows in a string but
 * at which line readers split, such as Node's `readline` and Python's `splitlines`.
 */
export function formatJsonLine(value: unknown): string {
  const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value).replace(/[\u0085\u2028\u2029]/g, escapeCharacter)}\n`;
}
