import { Style } from './model.ts';
import { readScratchFloat, pdfium, readString, scratchPointer } from './pdfium.ts';

const fontFlags = { fixedPitch: 1, italic: 64, forceBold: 1 << 18 };

// Most PDFs declare no usable weight or pitch, so the font name is matched too. The short names are TeX's, such as
// CMBX10 and SFTT1000.
const boldNamePattern = /bold|black|heavy|demi|-medi(?:ital)?$|[-,]bd|^(?:cm|sf|ec)(?:ss)?(?:bx|b\d|sx)|^Lin\w+T[BZ]/i;
const italicNamePattern = /ital|obli|slant|-(?:bold|semibold)?it$|^(?:cm|sf|ec)(?:bx)?(?:ti|sl|bi)\d|^Lin\w+T[BZ]?I$/i;
const monoNamePattern =
  /mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?:pro|-|$)|nimbusmon|lettergothic|^(?:cm|sf|ec|t1x|tx)(?:sl|i|b)?tt/i;
const mathNamePattern = /math|^(?:cm(?:mi|sy|bsy)|ms[ab]m|r?[tp]x(?:mi|sy))/i;
const largeSymbolNamePattern = /^(?:cm|[tp]x)ex|math.*ex(?:tension)?(?:\d|-|$)/i;

export function detectFontStyle(font: number): number {
  const fullName = readString('utf8', (buffer, byteLength) =>
    pdfium.FPDFFont_GetBaseFontName(font, buffer, byteLength),
  );
  const name = fullName.replace(/^[A-Z]{6}\+/, '').replace(/-Identity-[HV]$/, '');
  if (largeSymbolNamePattern.test(name)) return Style.math | Style.large;
  if (mathNamePattern.test(name)) return Style.math;
  const declaredFlags = Math.max(0, pdfium.FPDFFont_GetFlags(font));
  // Ignore the fixed-pitch flag of CJK fonts, which all have it, and of the glyphless font of OCR layers.
  const fixedPitch =
    declaredFlags & fontFlags.fixedPitch && !/cjk|gothic|mincho|song|sun|hei|kai|ming|glyphless/i.test(name);
  return (
    (declaredFlags & fontFlags.forceBold || boldNamePattern.test(name) ? Style.bold : 0) |
    (declaredFlags & fontFlags.italic || italicNamePattern.test(name) ? Style.italic : 0) |
    (fixedPitch || monoNamePattern.test(name) ? Style.mono : 0)
  );
}

/**
 * Estimates the size of `font` from up to 1,000 characters starting at `index`, assuming a mean width of 0.47 em. The
 * bitmap fonts of old TeX papers use printer dots as their unit, so their declared size is near 0.
 */
export function estimateFontSize(textPage: number, font: number, index: number): number {
  let totalWidth = 0;
  let letterCount = 0;
  for (
    let charIndex = index, end = Math.min(index + 1000, pdfium.FPDFText_CountChars(textPage));
    charIndex < end;
    charIndex++
  ) {
    const object =
      pdfium.FPDFText_GetUnicode(textPage, charIndex) > 32 && pdfium.FPDFText_GetTextObject(textPage, charIndex);
    if (!object || pdfium.FPDFTextObj_GetFont(object) !== font) continue;
    pdfium.FPDFText_GetLooseCharBox(textPage, charIndex, scratchPointer);
    totalWidth += readScratchFloat(2) - readScratchFloat(0);
    letterCount++;
  }
  return Math.round(totalWidth / letterCount / 0.47);
}
