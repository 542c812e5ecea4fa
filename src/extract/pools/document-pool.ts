import { createTimeoutFailure } from '../../core/failure.ts';
import { defaultReadOptions } from '../../core/options.ts';
import { ProcessPool } from './process-pool.ts';
import { computeProcessPoolSizes } from './process-sizes.ts';
import { findLanguageFiles, type LanguageFiles } from '../ocr/languages.ts';
import type { DocumentFormat } from '../sniff.ts';
import { documentLimits } from '../document-limits.ts';
import type { Extraction, ExtractInput } from '../extraction.ts';
import { limits, createTooLargeFailure } from '../limits.ts';
import type { PendingPdf, OcrResult } from '../pdf/extract.ts';

export interface DocumentPoolOptions {
  /** Processes for everything but OCR. */
  maxProcesses?: number;
  maxOcrProcesses?: number;
  /** The maximum number of queued tasks per process pool. Further tasks fail with `overloaded`. */
  maxQueue?: number;
  /** For each process: the limit on its JavaScript heap, and on PDFium's memory. */
  memoryMb?: number;
  ocrLanguageFiles?: LanguageFiles;
}

const taskNames = { pdf: 'extractPdf', zip: 'extractArchive', image: 'extractImage' } as const;

/** OCR stops after this fraction of `timeLeftMs`, which leaves time to return the pages recognized so far. */
const ocrTimeFraction = 0.8;

/** Reads documents and images in child processes, which start on demand and never keep an idle program alive. */
export class DocumentPool {
  readonly #textPool: ProcessPool;
  readonly #ocrPool: ProcessPool;
  readonly #languageFiles: LanguageFiles;

  constructor({
    maxProcesses,
    maxOcrProcesses,
    maxQueue = 256,
    memoryMb,
    ocrLanguageFiles = findLanguageFiles([]),
  }: DocumentPoolOptions = {}) {
    const { text, ocr } = computeProcessPoolSizes();
    this.#textPool = new ProcessPool({ ...text, maxProcesses: maxProcesses ?? text.maxProcesses, maxQueue, memoryMb });
    this.#ocrPool = new ProcessPool({ ...ocr, maxProcesses: maxOcrProcesses ?? ocr.maxProcesses, maxQueue, memoryMb });
    this.#languageFiles = ocrLanguageFiles;
  }

  /** Extracts a document, with OCR where needed. `timeLeftMs` is the time until `signal` aborts. */
  async extract(
    format: DocumentFormat,
    { body, ...input }: ExtractInput,
    signal: AbortSignal,
    timeLeftMs = defaultReadOptions.timeoutMs,
  ): Promise<Extraction> {
    if (body.length > limits.maxBytes) return createTooLargeFailure();
    const ocrDeadline = performance.now() + timeLeftMs * ocrTimeFraction;
    const { account } = input;
    const parseResult = await this.#textPool.runTask(taskNames[format], [body, input], { account, signal });
    if (!parseResult.ok) return parseResult;
    if (!('ocrPageIndices' in parseResult.value)) return parseResult.value;

    const ocrTimeoutSignal = AbortSignal.timeout(Math.max(0, Math.floor(ocrDeadline - performance.now())));
    const ocrResults = await this.#recognizePages(body, format === 'image', parseResult.value, {
      account,
      signal: AbortSignal.any([signal, ocrTimeoutSignal]),
    });
    if (signal.aborted) return createTimeoutFailure('reading scanned pages');
    const { serializedDocument, ocrPageIndices } = parseResult.value;
    const finalResult = await this.#textPool.runTask(
      'finishPdf',
      [serializedDocument, ocrPageIndices, ocrResults, input.options],
      { account, signal, hasPriority: true },
    );
    return finalResult.ok ? finalResult.value : finalResult;
  }

  async close(): Promise<void> {
    await Promise.all([this.#textPool.close(), this.#ocrPool.close()]);
  }

  /**
   * Runs OCR with one task per page, so that concurrent documents are interleaved. The first 2 OCR pages of a
   * mostly-text PDF, typically its covers, have priority within their account.
   */
  async #recognizePages(
    body: Uint8Array,
    isImage: boolean,
    { ocrPageIndices, isMostlyText }: PendingPdf,
    permitRequest: { account: string | undefined; signal: AbortSignal },
  ): Promise<OcrResult[]> {
    const ocrResults: OcrResult[] = [];
    for (const index of ocrPageIndices.slice(0, documentLimits.ocrPages)) {
      const request = {
        index,
        isImage,
        languageFiles: this.#languageFiles,
        previousLanguage: ocrResults.at(-1)?.language,
      };
      const pageResult = await this.#ocrPool.runTask('recognizePage', [body, request], {
        ...permitRequest,
        hasPriority: isMostlyText && ocrResults.length < 2,
      });
      if (pageResult.ok) ocrResults.push(pageResult.value);
      else ocrResults.push({ problem: pageResult.failure.code === 'unsupported_content' ? 'damaged' : 'ocr_time' });
    }
    return ocrPageIndices.map((_, resultIndex) => ocrResults[resultIndex] ?? { problem: 'ocr_limit' });
  }
}
