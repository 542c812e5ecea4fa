/** The character code that PDFium substitutes for a hyphen at the end of a line. */
const lineEndHyphen = 2;
/** Bullets of the Symbol and Wingdings fonts, which office programs map into the private use area. */
const privateUseBullets = new Set([0xf0b7, 0xf0a7, 0xf0d8, 0xf0fc, 0xf076, 0xf06e, 0xf06c, 0xf0a8]);
/** The quotes, dashes and ligatures of TeX's T1 encoding. Bitmap fonts return these codes without a Unicode mapping. */
const texCodes = new Map(
  Object.entries({ 16: '“', 17: '”', 21: '–', 22: '—', 27: 'ff', 28: 'fi', 29: 'fl', 30: 'ffi', 31: 'ffl' }),
);
const largeOperators: Record<string, string> = { P: '∑', X: '∑', Q: '∏', Y: '∏', R: '∫', Z: '∫' };

export function isWhitespace(code: number): boolean {
  return (
    code === 32 ||
    code === 13 ||
    code === 10 ||
    code === 9 ||
    code === 0xa0 ||
    (code >= 0x2000 && code <= 0x200a) ||
    code === 0x3000
  );
}

/** Returns the text for PDFium's character `code`, or undefined if the font has no Unicode mapping for it. */
export function decodeCharacter(code: number): string | undefined {
  if (code > 32 && code < 127) return String.fromCharCode(code);
  if (code === lineEndHyphen || code === 0xad) return '-';
  if (privateUseBullets.has(code)) return '•';
  const isMapped =
    code > 0xa0 && (code < 0xe000 || (code > 0xf8ff && code < 0xfffd) || (code > 0xffff && code < 0xf0000));
  return isMapped ? String.fromCodePoint(code) : undefined;
}

export function inferUnmappedCharacter(code: number): string {
  return texCodes.get(String(code)) ?? '';
}

/** A placeholder between two single letters that are close enough to belong to a letter-spaced word. */
export const hairSpace = '\u200a';

/** Joins sequences of three or more letters separated by `hairSpace`. Other hair spaces become spaces. */
export function joinSpacedLetters(text: string): string {
  const sequencePattern = /(?<!\S)\S(?:\u200a\S){2,}(?![\p{L}\d])/gu;
  return text.replaceAll(sequencePattern, (letters) => letters.replaceAll(hairSpace, '')).replaceAll(hairSpace, ' ');
}

/** Decodes `text` set in TeX's math extension font, which encodes large operators at the codes of ASCII letters. */
export function decodeLargeSymbols(text: string): string {
  return text.replaceAll(/[!-~]/g, (letter) => largeOperators[letter] ?? '');
}
