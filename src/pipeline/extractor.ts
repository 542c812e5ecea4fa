import { createFailure } from '../core/failure.ts';
import type { Extraction, ExtractInput } from '../extract/extraction.ts';
import { findLanguageFiles } from '../extract/ocr/languages.ts';
import type { DocumentPool } from '../extract/pools/document-pool.ts';
import { sniffDocumentFormat } from '../extract/sniff.ts';

export interface Extractor {
  /** With `remainingMs`, OCR stops early enough to return the pages that it has read. */
  extract(input: ExtractInput, signal: AbortSignal, remainingMs?: number): Promise<Extraction>;
  close(): Promise<void>;
}

/**
 * Routes documents and images to a process pool, which starts with the first such file, and all else to
 * `htmlExtractor`. Throws if one of `ocrLanguages` is not installed.
 */
export function createExtractor(htmlExtractor: Extractor, ocrLanguages: string[] = []): Extractor {
  const ocrLanguageFiles = findLanguageFiles(ocrLanguages);
  let documentPool: Promise<DocumentPool> | undefined;
  return {
    async extract(input, signal, remainingMs) {
      const kind = input.rendered ? undefined : sniffDocumentFormat(input.body);
      if (!kind) return htmlExtractor.extract(input, signal);
      if (kind === 'image' && input.options.skipImages)
        return createFailure('unsupported_content', 'The response is an image, which a crawl does not read.');
      documentPool ??= import('../extract/pools/document-pool.ts').then(
        ({ DocumentPool }) => new DocumentPool({ ocrLanguageFiles }),
      );
      return (await documentPool).extract(kind, input, signal, remainingMs);
    },
    async close() {
      await Promise.all([htmlExtractor.close(), documentPool?.then((pool) => pool.close())]);
    },
  };
}
