import { createFailure, type Result } from '../../core/failure.ts';
import { allocateBytes, pdfium } from './pdfium.ts';

const messageByErrorCode: Record<number, string> = {
  4: 'The PDF is encrypted and needs a password.',
  5: 'The PDF is encrypted with a security handler that is not supported.',
};

export function withDocument<Fields extends object>(
  body: Uint8Array,
  callback: (document: number) => Result<Fields>,
): Result<Fields> {
  using bytes = allocateBytes(body);
  const document = pdfium.FPDF_LoadMemDocument(bytes.pointer, body.length, 0);
  if (!document) {
    return createFailure(
      'unsupported_content',
      messageByErrorCode[pdfium.FPDF_GetLastError()] ?? 'The PDF is corrupt or truncated.',
    );
  }
  const result = callback(document);
  pdfium.FPDF_CloseDocument(document);
  return result;
}
