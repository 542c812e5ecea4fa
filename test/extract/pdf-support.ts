import assert from 'node:assert/strict';
import { extractPdf } from '../../src/extract/pdf/extract.ts';
import { createDocumentInput, makePdf } from './pdf-maker.ts';

export async function extractContent(pages, options) {
  const result = extractPdf(createDocumentInput(await makePdf(pages), options));
  assert.ok(result.ok, result.failure?.message);
  return result.content;
}

export const extractMarkdown = async (...pages) => (await extractContent(pages)).markdown;

const cjkFonts = {
  ja: ['HeiseiMin-W3', 'Japan1', 'UniJIS-UCS2-H'],
  ko: ['HYSMyeongJo-Medium', 'Korea1', 'UniKS-UCS2-H'],
};

/** Draws each `[text, x, y]` of `segments` in a Japanese or Korean font that a PDF can reference without embedding it. */
export function drawCjkText(pdf, segments, language = 'ja') {
  const [BaseFont, ordering, Encoding] = cjkFonts[language];
  const font = { Type: 'Font', BaseFont };
  const CIDSystemInfo = { Registry: new String('Adobe'), Ordering: new String(ordering), Supplement: 2 };
  const DescendantFonts = [{ ...font, Subtype: 'CIDFontType0', CIDSystemInfo, DW: 1000, W: [1, 1, 300] }];
  pdf.page.fonts.J = { ...font, Subtype: 'Type0', Encoding, DescendantFonts };
  for (const [text, x, y] of segments) {
    pdf.addContent(
      `BT /J 11 Tf 1 0 0 -1 ${x} ${y} Tm <${Buffer.from(text, 'utf16le').swap16().toString('hex')}> Tj ET`,
    );
  }
}
