// Measures the PDF reader against Poppler and pdf-inspector on real PDFs. Needs Linux, apt-get and poppler-utils.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { DocumentPool } from '../../src/extract/pools/document-pool.ts';
import { drawScan, createDocumentInput, makePdf } from '../../test/extract/pdf-maker.ts';
import { checkBreaks } from './breaks.ts';
import { corpus, longPdf, shortPdf } from './corpus.ts';
import { measureCpuMs, computeMedian } from './cpu.ts';
import { convertDocuments, loadPdfInspector, measureTableF1, readTableCorpus } from './tables.ts';
import { runPdftotext, computeWordF1 } from './words.ts';

const { values: flags, positionals } = parseArgs({
  options: { 'table-corpus': { type: 'string' } },
  allowPositionals: true,
});
const roundCount = 5;
const pool = new DocumentPool({ maxProcesses: 1 });

async function extractPdf(body, options) {
  const result = await pool.extract('pdf', createDocumentInput(body, options), AbortSignal.timeout(600_000), 600_000);
  if (!result.ok) throw new Error(result.failure.message);
  return result.content;
}

function reportResult(passed, line) {
  if (!passed) process.exitCode = 1;
  console.log(`${passed ? 'ok  ' : 'MISS'} ${line}`);
}

async function measureQuality() {
  for (const document of corpus) {
    const { markdown, text, pdf } = await extractPdf(readFileSync(document.pdf), {
      extras: ['text'],
      pdf: { blocks: true },
    });
    const itemsWithSpan = pdf.blocks.flatMap((page) => page.items).filter((item) => item.markdownSpan);
    const exactSpanCount = itemsWithSpan.filter((item) => markdown.slice(...item.markdownSpan) === item.content).length;
    const f1 = computeWordF1(text, runPdftotext(document.pdf).join('\n'));
    const { sentenceCount, unjoinedSentences } = checkBreaks(document, text);
    const summary = `word F1 ${f1.toFixed(3)}, ${exactSpanCount} of ${itemsWithSpan.length} spans exact, ${sentenceCount - unjoinedSentences.length} of ${sentenceCount} split sentences joined`;
    reportResult(
      f1 >= 0.97 && exactSpanCount === itemsWithSpan.length && !unjoinedSentences.length,
      `${document.name}, ${pdf.numPages} pages: ${summary}`,
    );
  }
}

async function measureOcr() {
  for (const { name, pdf, scanPages } of corpus.filter((document) => document.scanPages)) {
    const rasters = scanPages.map((page) => {
      const pgm = execFileSync('pdftoppm', ['-r', '200', '-gray', '-f', `${page}`, '-l', `${page}`, pdf], {
        maxBuffer: 2 ** 26,
        stdio: 'pipe',
      });
      const [header, width, height] = /^P5\s(\d+) (\d+)\s255\s/.exec(pgm.toString('latin1', 0, 32));
      return { pixels: pgm.subarray(header.length), width: Number(width), height: Number(height) };
    });
    const scan = await makePdf(rasters.map((raster) => (page) => drawScan(page, raster)));
    let content;
    const cpuMs = await measureCpuMs(async () => {
      content = await extractPdf(scan, { extras: ['text'] });
    });
    const f1 = computeWordF1(
      content.text,
      scanPages.map((page) => runPdftotext(pdf, '-f', page, '-l', page)).join('\n'),
    );
    reportResult(
      f1 >= 0.95,
      `${name}, ${scanPages.length} pages rasterized: word F1 ${f1.toFixed(3)}, ${(cpuMs / scanPages.length / 1000).toFixed(1)} s of CPU a page`,
    );
  }
}

/**
 * Returns the median CPU time of each task. Rounds are interleaved, so that background load affects all tasks equally.
 */
async function compareCpuTimes(...tasks) {
  const samplesByTask = tasks.map(() => []);
  for (let round = 0; round < roundCount; round++) {
    for (const [index, task] of tasks.entries()) samplesByTask[index].push(await measureCpuMs(task));
  }
  return samplesByTask.map((samples) => Math.round(computeMedian(samples)));
}

async function measureSpeed() {
  for (const { name, pdf } of corpus) {
    const body = readFileSync(pdf);
    const [leafmillMs, popplerMs] = await compareCpuTimes(
      () => extractPdf(body),
      () => runPdftotext(pdf),
    );
    reportResult(
      leafmillMs <= 2 * popplerMs,
      `${name}: ${leafmillMs} ms of CPU, pdftotext ${popplerMs} ms, ratio ${(leafmillMs / popplerMs).toFixed(2)}`,
    );
  }
}

async function measureScaling() {
  const longBody = readFileSync(longPdf);
  const shortBody = readFileSync(shortPdf);
  const createReadTask = (body, maxPages) => () => extractPdf(body, { pdf: { maxPages } });
  const [hundredPagesMs, thousandPagesMs, longPdfMs, shortPdfMs] = await compareCpuTimes(
    createReadTask(longBody, 100),
    createReadTask(longBody, 1000),
    createReadTask(longBody, 5),
    createReadTask(shortBody, 5),
  );
  reportResult(
    thousandPagesMs <= 13 * hundredPagesMs,
    `100 pages ${hundredPagesMs} ms, 1,000 pages ${thousandPagesMs} ms, ratio ${(thousandPagesMs / hundredPagesMs).toFixed(1)}`,
  );
  const [longPageCount, shortPageCount] = await Promise.all(
    [longBody, shortBody].map(async (body) => (await createReadTask(body, 5)()).pdf.totalPages),
  );
  reportResult(
    longPdfMs <= 2 * shortPdfMs,
    `5 of ${longPageCount} pages ${longPdfMs} ms, 5 of ${shortPageCount} pages ${shortPdfMs} ms`,
  );
}

async function measureTables() {
  if (!flags['table-corpus']) {
    reportResult(!positionals.length, 'skipped: --table-corpus DIRECTORY is not set');
    return;
  }
  const documents = readTableCorpus(flags['table-corpus']);
  const convertWithLeafmill = async (body) => (await extractPdf(body)).markdown;
  const convertWithPeer = await loadPdfInspector();
  const { f1, summary } = await measureTableF1(documents, convertWithLeafmill);
  reportResult(f1 >= 0.92, `Leafmill: ${summary}`);
  console.log(`     pdf-inspector: ${(await measureTableF1(documents, convertWithPeer)).summary}`);
  const [leafmillMs, peerMs] = await compareCpuTimes(
    () => convertDocuments(documents, convertWithLeafmill),
    () => convertDocuments(documents, convertWithPeer),
  );
  reportResult(
    leafmillMs <= 1.25 * peerMs,
    `${documents.length} documents: ${leafmillMs} ms of CPU, pdf-inspector ${peerMs} ms, ratio ${(leafmillMs / peerMs).toFixed(2)}`,
  );
}

const benchmarks = {
  tables: measureTables,
  quality: measureQuality,
  speed: measureSpeed,
  growth: measureScaling,
  ocr: measureOcr,
};
const paper = readFileSync(corpus[0].pdf);
console.log(
  `     first read, with the start of its process: ${Math.round(await measureCpuMs(() => extractPdf(paper)))} ms of CPU`,
);
for (const name of positionals.length ? positionals : Object.keys(benchmarks)) {
  console.log(`\n${name}`);
  await benchmarks[name]();
}
await pool.close();
