import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { DocumentPool } from '../../src/extract/pools/document-pool.ts';
import { ProcessPool } from '../../src/extract/pools/process-pool.ts';
import { withDocument } from '../../src/extract/pdf/file.ts';
import { rasterizePage } from '../../src/extract/pdf/raster.ts';
import { sampleText } from '../support/site.ts';
import { drawScan, createDocumentInput, makePdf } from './pdf-maker.ts';

const pool = new DocumentPool();
after(() => pool.close());

const neverAbortedSignal = new AbortController().signal;
const longTimeoutMs = 600_000;
const extractPdf = (body, options, timeLeftMs = longTimeoutMs) =>
  pool.extract('pdf', createDocumentInput(body, options), neverAbortedSignal, timeLeftMs);
const createTextPage = (text) => (pdf) => pdf.text(text, 72, 200);
const getPageStatuses = ({ content }) => content.pdf.blocks.map((page) => page.status);

const textPdf = await makePdf([createTextPage(sampleText)]);
const textRaster = withDocument(textPdf, (document) => ({ ok: true, ...rasterizePage(document, 0, 200) }));
const drawScannedPage = (pdf) => drawScan(pdf, textRaster);

test('extracts the text, title and metadata of a PDF without modifying the input buffer', async () => {
  const info = { Title: 'Mill report', Author: 'The miller', CreationDate: new Date('2026-03-04T12:00Z') };
  const body = await makePdf([createTextPage(sampleText)], { info, lang: 'en-GB' });
  const originalBody = Buffer.from(body);
  const { content } = await extractPdf(body);
  assert.deepEqual(JSON.parse(JSON.stringify(content)), {
    mediaType: 'application/pdf',
    title: 'Mill report',
    markdown: sampleText,
    metadata: { author: 'The miller', language: 'en-GB', published: '2026-03-04', tags: {} },
    pdf: { numPages: 1, totalPages: 1 },
  });
  assert.deepEqual(body, originalBody);
});

test('maxPages limits extraction to the first pages', async () => {
  const { content } = await extractPdf(await makePdf(['Rye.', 'Oats.', 'Spelt.'].map(createTextPage)), {
    pdf: { maxPages: 2 },
  });
  assert.equal(content.markdown, 'Rye.\n\nOats.');
  assert.deepEqual(content.pdf, { numPages: 2, totalPages: 3 });
});

test('encrypted, corrupt, empty and over-limit PDFs fail with unsupported_content and the cause', async () => {
  const cases = [
    [await makePdf([createTextPage(sampleText)], { userPassword: 'sluice' }), /needs a password/],
    [Buffer.from('%PDF-1.7\nnothing follows'), /corrupt/],
    [await makePdf([() => {}]), /no readable text/],
    [
      await makePdf(
        Array.from({ length: 5001 }, () => () => {}),
        { compress: false },
      ),
      /5001 pages: the limit is 5000/,
    ],
  ];
  for (const [body, expectedMessage] of cases) {
    const { failure } = await extractPdf(body);
    assert.equal(failure.code, 'unsupported_content');
    assert.match(failure.message, expectedMessage);
  }
});

test('extracts an encrypted PDF that has no user password', async () => {
  const { content } = await extractPdf(await makePdf([createTextPage(sampleText)], { ownerPassword: 'sluice' }));
  assert.equal(content.markdown, sampleText);
});

test('a page with a corrupt stream or a missing object has status failed; blank and intact pages are ok', async () => {
  const objectIds = {};
  const drawCorruptPage = (pdf) => {
    objectIds.stream = createTextPage('Lost.')(pdf).page.content.id;
  };
  const drawMissingPage = (pdf) => {
    objectIds.page = createTextPage('Lost.')(pdf).page.dictionary.id;
  };
  const body = await makePdf([
    createTextPage('Rye.'),
    drawCorruptPage,
    () => {},
    drawMissingPage,
    createTextPage('Spelt.'),
  ]);
  const streamOffset = body.indexOf('stream\n', body.indexOf(`\n${objectIds.stream} 0 obj`)) + 9;
  body.fill(0xff, streamOffset, streamOffset + 20);
  const page = body.indexOf('<<', body.indexOf(`\n${objectIds.page} 0 obj`));
  body.fill(' ', page, body.indexOf('endobj', page)).write('null', page);

  const result = await extractPdf(body, { pdf: { blocks: true } });
  assert.equal(result.content.markdown, 'Rye.\n\nSpelt.');
  assert.deepEqual(getPageStatuses(result), ['ok', 'failed', 'ok', 'failed', 'ok']);
  assert.equal(result.content.pdf.warning, 'Pages 2, 4 are damaged.');
  assert.equal(result.content.pdf.blocks[3].width, null);
});

test('a page with a truncated stream keeps its readable text and has status partial', async () => {
  const lines = Array.from({ length: 40 }, (_, index) => `Sack ${index ** 3} was weighed.`);
  const body = await makePdf([(pdf) => pdf.text(lines.join('\n')), createTextPage('Spelt.')]);
  const streamEnd = body.indexOf('\nendstream');
  const result = await extractPdf(body.fill(0xff, streamEnd - 100, streamEnd), { pdf: { blocks: true } });
  assert.match(result.content.markdown, /^Sack 0 was weighed\.[^]*Spelt\.$/);
  assert.deepEqual(getPageStatuses(result), ['partial', 'ok']);
});

test('OCR text is inserted in page order, and OCR does not block text PDFs', async () => {
  const singleProcessPool = new DocumentPool({ maxProcesses: 1 });
  const body = await makePdf([createTextPage('Before.'), drawScannedPage, createTextPage('After.')]);
  const scanPromise = singleProcessPool.extract(
    'pdf',
    createDocumentInput(body, { pdf: { blocks: true } }),
    neverAbortedSignal,
    longTimeoutMs,
  );
  const firstResult = await Promise.race([
    scanPromise,
    singleProcessPool.extract('pdf', createDocumentInput(textPdf), neverAbortedSignal),
  ]);
  assert.equal(firstResult.content.pdf.totalPages, 1);

  const { content } = await scanPromise;
  await singleProcessPool.close();
  assert.equal(content.markdown, `Before.\n\n${sampleText}\n\nAfter.`);
  const items = content.pdf.blocks.map((page) => page.items[0]);
  assert.deepEqual(
    items.map((item) => item.source),
    ['native_text', 'full_page', 'native_text'],
  );
  assert.ok(items[1].confidence.ocr > 0.8 && items[1].confidence.ocr <= 1);
});

test('recognizes a page that was scanned upside down', async () => {
  const page = await makePdf([
    (pdf) => pdf.rotate(180, { origin: [306, 396] }).text(`${sampleText} ${sampleText}`, 72, 250),
  ]);
  const rotatedRaster = withDocument(page, (document) => ({ ok: true, ...rasterizePage(document, 0, 200) }));
  const { content } = await extractPdf(await makePdf([(pdf) => drawScan(pdf, rotatedRaster)]));
  assert.equal(content.markdown, `${sampleText} ${sampleText}`);
});

test('an OCR timeout returns the text pages, with a warning that lists the scanned pages', async () => {
  const result = await extractPdf(
    await makePdf([drawScannedPage, createTextPage('Rye.'), drawScannedPage]),
    { pdf: { blocks: true } },
    0,
  );
  assert.equal(result.content.markdown, 'Rye.');
  assert.deepEqual(getPageStatuses(result), ['failed', 'ok']);
  assert.match(result.content.pdf.warning, /^Pages 1, 3 are scanned, with no time left/);
  assert.equal((await extractPdf(await makePdf([drawScannedPage]), {}, 0)).failure.code, 'fetch_timeout');
});

test('the warning lists the scanned pages beyond the OCR page limit', async () => {
  const drawOnePixelScan = (pdf) => drawScan(pdf, { pixels: Buffer.of(128), width: 1, height: 1 });
  const { content } = await extractPdf(
    await makePdf([createTextPage('Rye.'), ...Array(32).fill(drawOnePixelScan)]),
    {},
    0,
  );
  assert.match(content.pdf.warning, /Pages 32-33 are scanned, and past the limit of 30 pages/);
});

test('skips OCR for a cover image without text', async () => {
  const drawCoverImage = (pdf) => drawScan(pdf, { pixels: Buffer.of(0, 255, 255, 0), width: 2, height: 2 });
  const result = await extractPdf(
    await makePdf([drawCoverImage, createTextPage('Rye.'), createTextPage('Oats.')]),
    { pdf: { blocks: true } },
    0,
  );
  assert.deepEqual(getPageStatuses(result), ['ok', 'ok', 'ok']);
});

/** Creates a small PDF whose nested form XObjects draw a word `10 ** depth` times. */
function makeNestedFormsPdf(depth) {
  return makePdf([
    (pdf) => {
      pdf.text('x');
      let innerForm;
      for (let level = 0; level <= depth; level++) {
        const Resources = innerForm ? { XObject: { X: innerForm } } : { Font: pdf.page.fonts };
        const form = pdf.ref({ Subtype: 'Form', BBox: [0, 0, 612, 792], Resources });
        form.end(innerForm ? '/X Do '.repeat(10) : 'BT /F2 11 Tf 72 200 Td (rye) Tj ET');
        innerForm = form;
      }
      pdf.page.xobjects.X = innerForm;
      pdf.addContent('/X Do');
    },
  ]);
}

test('a timeout fails only the affected document', async () => {
  const singleProcessPool = new DocumentPool({ maxProcesses: 1 });
  const slowResult = singleProcessPool.extract(
    'pdf',
    createDocumentInput(await makeNestedFormsPdf(9)),
    AbortSignal.timeout(500),
  );
  const nextResult = singleProcessPool.extract('pdf', createDocumentInput(textPdf), neverAbortedSignal);
  assert.equal((await slowResult).failure.code, 'fetch_timeout');
  assert.equal((await nextResult).content.markdown, sampleText);
  await singleProcessPool.close();
});

test('an out-of-memory error fails only the affected document', async () => {
  const lowMemoryPool = new DocumentPool({ maxProcesses: 1, memoryMb: 64 });
  const [outOfMemoryResult, nextResult] = await Promise.all(
    [await makeNestedFormsPdf(9), textPdf].map((body) =>
      lowMemoryPool.extract('pdf', createDocumentInput(body), neverAbortedSignal),
    ),
  );
  await lowMemoryPool.close();
  assert.equal(outOfMemoryResult.failure.code, 'unsupported_content');
  assert.match(outOfMemoryResult.failure.message, /more memory/);
  assert.equal(nextResult.content.markdown, sampleText);
});

test('a process reused for large and small files leaks no bytes from the previous file', async () => {
  const singleProcessPool = new DocumentPool({ maxProcesses: 1 });
  const largePdf = await makePdf([(pdf) => pdf.text('Rye.', 72, 200).file(randomBytes(3_000_000), { name: 'noise' })]);
  const bodies = [textPdf, largePdf, largePdf.subarray(0, 1000), new Uint8Array(), textPdf];
  const results = await Promise.all(
    bodies.map((body) => singleProcessPool.extract('pdf', createDocumentInput(body), neverAbortedSignal)),
  );
  await singleProcessPool.close();
  assert.deepEqual(
    results.map(({ content, failure }) => content?.markdown ?? failure.code),
    [sampleText, 'Rye.', 'unsupported_content', 'unsupported_content', sampleText],
  );
});

test('a full queue and a closed pool fail reads with overloaded', async () => {
  const shortQueuePool = new DocumentPool({ maxProcesses: 1, maxQueue: 1 });
  const reads = [1, 2, 3].map(() => shortQueuePool.extract('pdf', createDocumentInput(textPdf), neverAbortedSignal));
  assert.match((await reads[2]).failure.message, /Too many documents/);
  await shortQueuePool.close();
  for (const { failure } of await Promise.all(reads)) assert.equal(failure.code, 'overloaded');
});

test("a document does not wait behind another account's backlog, even in a full queue", async () => {
  const shortQueuePool = new DocumentPool({ maxProcesses: 1, maxQueue: 3 });
  let completedAccounts = '';
  await Promise.all(
    ['a', 'a', 'a', 'a', 'b'].map(async (account) => {
      const result = await shortQueuePool.extract(
        'pdf',
        { ...createDocumentInput(textPdf), account },
        neverAbortedSignal,
      );
      if (result.ok) completedAccounts += account;
    }),
  );
  await shortQueuePool.close();
  assert.equal(completedAccounts, 'abaa');
});

test('a process that exceeds its resident memory limit is killed during synchronous work', async () => {
  const processPool = new ProcessPool({ maxProcesses: 1, maxQueue: 1, maxRssMb: 250, memoryMb: 2048 });
  const { body, ...params } = createDocumentInput(await makeNestedFormsPdf(9));
  const { failure } = await processPool.runTask('extractPdf', [body, params], {
    account: 'a',
    signal: neverAbortedSignal,
  });
  await processPool.close();
  assert.match(failure.message, /more memory than the limit of 250 MB/);
});

test('an unclosed pool keeps the program alive only while reads are pending', async () => {
  const script = `
    import { DocumentPool } from '${import.meta.resolve('../../src/extract/pools/document-pool.ts')}';
    const input = { ...${JSON.stringify(createDocumentInput(undefined))}, body: Buffer.from(process.argv[1], 'base64') };
    const pool = new DocumentPool();
    for (const _ of [1, 2]) console.log((await pool.extract('pdf', input, new AbortController().signal)).ok);`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--input-type=module',
    '-e',
    script,
    textPdf.toString('base64'),
  ]);
  assert.match(stdout, /true.*\n.*true/);
});
