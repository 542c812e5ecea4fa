import { deserialize, serialize } from 'node:v8';
import { createFailure } from '../../core/failure.ts';
import type { ExtractOptions } from '../../core/options.ts';
import { listWarnings } from '../../core/warning.ts';
import type { Extraction, ExtractInput } from '../extraction.ts';
import { buildExtraction } from './content.ts';
import type { Layer, PageProblem, RawDocument } from './model.ts';
import { readPdf } from './read.ts';

/** A parsed PDF or image with pages that still need OCR. */
export interface PendingPdf {
  /** The zero-based indices of the pages that need OCR. */
  ocrPageIndices: number[];
  /** Whether most of its pages have a text layer. */
  isMostlyText: boolean;
  /** The `RawDocument`, serialized so that the parent process can hold it during OCR without deserializing it. */
  serializedDocument: Uint8Array;
}

export interface OcrResult {
  layer?: Layer;
  problem?: PageProblem;
  /** The Tesseract code of the page's language. */
  language?: string;
}

export function extractPdf({ body, url, options }: ExtractInput): Extraction | PendingPdf {
  const result = readPdf(body, url, options.pdf.maxPages);
  if (!result.ok) return result;
  const { pages } = result.document;
  const ocrPageIndices = [...pages.keys()].filter((index) => pages[index]!.needsOcr);
  if (!ocrPageIndices.length) return buildExtraction(result.document, options);
  return {
    ocrPageIndices,
    isMostlyText: ocrPageIndices.length < pages.length / 2,
    serializedDocument: serialize(result.document),
  };
}

/**
 * Merges `ocrResults` into a `PendingPdf` and builds the extraction. `ocrResults[i]` belongs to `ocrPageIndices[i]`.
 */
export function finishPdf(
  serializedDocument: Uint8Array,
  ocrPageIndices: number[],
  ocrResults: OcrResult[],
  options: ExtractOptions,
): Extraction {
  const document = deserialize(serializedDocument) as RawDocument & { imageMediaType?: string };
  for (const [resultIndex, { layer, problem }] of ocrResults.entries()) {
    const page = document.pages[ocrPageIndices[resultIndex]!]!;
    if (layer?.runs.length) Object.assign(page, { layers: [layer], rules: [], figures: [], problem });
    else page.problem = problem ?? page.problem;
  }
  const extraction = buildExtraction(document, options);
  return document.imageMediaType ? convertToImageExtraction(extraction, document.imageMediaType) : extraction;
}

/** Converts the extraction of a document whose pages are an image's frames: an image has no `pdf` property. */
function convertToImageExtraction(extraction: Extraction, mediaType: string): Extraction {
  if ('redirect' in extraction) return extraction;
  if (!extraction.ok)
    return createFailure(
      extraction.failure.code,
      extraction.failure.message.replace('The PDF', `The image (${mediaType})`),
    );
  const { pdf: _, ...content } = extraction.content;
  const warnings = listWarnings(extraction.content);
  return { ...extraction, content: { ...content, mediaType, ...(warnings.length > 0 && { warnings }) } };
}
