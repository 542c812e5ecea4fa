import { inflateSync } from 'node:zlib';
import { allocateBytes, pdfium, saveDocument } from './pdfium.ts';

// PDFium reports no error for a page with a corrupt compressed content stream: it processes the readable part.

/** Returns whether the PDF in `bytes` has a compressed page content stream that fails to inflate. */
export function hasCorruptContentStream(bytes: Uint8Array): boolean {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let offset = file.indexOf('stream'); offset >= 0;) {
    const end = file.indexOf('endstream', offset);
    if (end < 0) return false;
    // Content streams have only the keys `Length` and `Filter`; font, image and other streams have more.
    const isContent = /obj\s*<<(?:\s*\/Length [\d R]+|\s*\/Filter\s*\/FlateDecode){2}\s*>>\s*$/.test(
      file.toString('latin1', Math.max(0, offset - 80), offset),
    );
    const start = file.indexOf('\n', offset) + 1;
    if (isContent && end - start > 2 && !canInflate(file.subarray(start, end))) return true;
    offset = file.indexOf('stream', end + 'endstream'.length);
  }
  return false;
}

function canInflate(stream: Buffer): boolean {
  try {
    inflateSync(stream, { maxOutputLength: 2 ** 26 });
    return true;
  } catch (error) {
    return error instanceof RangeError;
  }
}

/** Checks the page at `index` by saving it as a separate PDF, which contains only its own streams, decrypted. */
export function isPageCorrupt(document: number, index: number): boolean {
  const copy = pdfium.FPDF_CreateNewDocument();
  using indices = allocateBytes(new Uint8Array(Int32Array.of(index).buffer));
  const wasImported = pdfium.FPDF_ImportPagesByIndex(copy, document, indices.pointer, 1, 0);
  const file = saveDocument(copy);
  pdfium.FPDF_CloseDocument(copy);
  return !wasImported || hasCorruptContentStream(file);
}
