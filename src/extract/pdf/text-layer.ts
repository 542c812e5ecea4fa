import { decodeCharacter, inferUnmappedCharacter, isWhitespace } from './characters.ts';
import type { PageFrame } from './page-frame.ts';
import type { Box, Layer } from './model.ts';
import { rightToLeftPattern } from './patterns.ts';
import { pdfium } from './pdfium.ts';
import { type PageLink, RunBuilder } from './run-builder.ts';

export interface TextLayer {
  layers: Layer[];
  characterCount: number;
  /** The number of characters without a Unicode mapping. */
  unmappedCount: number;
}

const { FPDFText_GetUnicode } = pdfium;

export function readTextLayer(page: number, frame: PageFrame, links: PageLink[], rules: Box[]): TextLayer {
  const textPage = pdfium.FPDFText_LoadPage(page);
  const builder = new RunBuilder(textPage, frame, links, rules);
  const totalCount = pdfium.FPDFText_CountChars(textPage);
  let characterCount = 0;
  let unmappedCount = 0;
  let hasLeadingSpace = false;
  for (let index = 0; index < totalCount; index++) {
    const code = FPDFText_GetUnicode(textPage, index);
    if (isWhitespace(code)) {
      hasLeadingSpace = true;
      continue;
    }
    const character = decodeCharacter(code);
    characterCount++;
    if (!character) unmappedCount++;
    // PDFium's order of right-to-left letters is unreliable, so each becomes a separate run and is ordered by position.
    const isIsolated = code >= 0x590 && !!character && rightToLeftPattern.test(character);
    if (isIsolated) builder.endWord();
    builder.addCharacter(character ?? inferUnmappedCharacter(code), index, hasLeadingSpace);
    if (isIsolated) builder.endWord(true);
    hasLeadingSpace = false;
  }
  builder.endWord();
  pdfium.FPDFText_ClosePage(textPage);
  return { layers: builder.buildLayers(), characterCount, unmappedCount };
}
