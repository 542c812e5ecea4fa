import { readSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import type { ExtractOptions } from '../../core/options.ts';
import type { ExtractInput } from '../extraction.ts';
import type { OcrRequest } from '../ocr/recognize.ts';
import type { OcrResult } from '../pdf/extract.ts';
import { documentLimits } from '../document-limits.ts';

type ExtractParams = Omit<ExtractInput, 'body'>;

/**
 * The first parameter of each handler is the task's bytes. Imports are lazy, so a text process never loads Tesseract.
 */
const taskHandlers = {
  extractArchive: async (body: Uint8Array, params: ExtractParams) =>
    (await import('../office/extract.ts')).extractArchive({ ...params, body }),
  extractImage: async (body: Uint8Array, params: ExtractParams) =>
    (await import('../ocr/image.ts')).readImage(body, params.options.pdf.maxPages),
  extractPdf: async (body: Uint8Array, params: ExtractParams) =>
    (await import('../pdf/extract.ts')).extractPdf({ ...params, body }),
  recognizePage: async (body: Uint8Array, request: OcrRequest) =>
    (await import('../ocr/recognize.ts')).recognizePage(body, request),
  finishPdf: async (
    serializedDocument: Uint8Array,
    ocrPageIndices: number[],
    ocrResults: OcrResult[],
    options: ExtractOptions,
  ) => (await import('../pdf/extract.ts')).finishPdf(serializedDocument, ocrPageIndices, ocrResults, options),
};

export type TaskHandlers = typeof taskHandlers;
/** `byteLength` bytes follow on standard input. Sending them in the IPC message would take seven times the CPU. */
export type WorkerRequest = { name: keyof TaskHandlers; byteLength: number; args: unknown[] };
export type WorkerResponse = { result: unknown; rssMb: number } | { error: unknown };

documentLimits.memoryMb = Number(process.argv[2]);

// Poll RSS, because buffers and native memory count toward no other limit. A thread does it, since extraction blocks
// the event loop.
new Worker(
  `const { workerData } = require('node:worker_threads');
  setInterval(() => process.memoryUsage.rss() > workerData && process.kill(process.pid, 'SIGKILL'), 50);`,
  { eval: true, workerData: Number(process.argv[3]) * 2 ** 20 },
).unref();

const getRssMb = (): number => process.memoryUsage.rss() / 2 ** 20;

let inputBuffer = Buffer.alloc(0);

/** Reads `byteLength` bytes from standard input, or exits at end of file. The next task overwrites the result. */
function readInput(byteLength: number): Buffer {
  if (inputBuffer.length < byteLength) inputBuffer = Buffer.allocUnsafeSlow(byteLength);
  let offset = 0;
  while (offset < byteLength) {
    const bytesRead = readSync(0, inputBuffer, offset, byteLength - offset, null);
    if (bytesRead === 0) process.exit();
    offset += bytesRead;
  }
  return inputBuffer.subarray(0, byteLength);
}

async function handleRequest({ name, byteLength, args }: WorkerRequest): Promise<void> {
  const handler = taskHandlers[name] as (...args: unknown[]) => Promise<unknown>;
  const response = await handler(readInput(byteLength), ...args).then(
    (result): WorkerResponse => ({ result, rssMb: getRssMb() }),
    (error: unknown): WorkerResponse => {
      if (error instanceof WebAssembly.RuntimeError) process.exit(1);
      return { error };
    },
  );
  process.send!(response);
}

process.on('message', (request: WorkerRequest) => void handleRequest(request));
process.on('disconnect', () => process.exit());
// Ignore signals that a terminal sends to the process group: the parent decides whether running tasks may finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
