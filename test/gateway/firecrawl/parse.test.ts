import assert from 'node:assert/strict';
import { extname } from 'node:path';
import { after, test } from 'node:test';
import { Document, Packer, Paragraph } from 'docx';
import { readFixture } from '../../extract/office-fixture.ts';
import { startLeafmill } from '../../support/leafmill.ts';
import { sampleText, startSite } from '../../support/site.ts';
import { createSdkClient, buildPdf } from './fixture.ts';

const leafmill = await startLeafmill();
after(() => leafmill.close());
const { sdk, key, getAccount } = await createSdkClient(leafmill);
const pdf = { data: await buildPdf('Rye', 'Oats', 'Barley'), filename: 'grains.pdf' };

function assertSpans({ markdown, blocks }) {
  const itemsWithSpans = blocks.flatMap(({ items }) => items).filter(({ markdownSpan }) => markdownSpan);
  assert.ok(itemsWithSpans.length >= 4);
  for (const { markdownSpan, content } of itemsWithSpans) assert.equal(markdown.slice(...markdownSpan), content);
}

test('a PDF has the same pages and blocks by upload, by URL and in a batch', async () => {
  await using site = await startSite({ '/a.pdf': { headers: { 'content-type': 'application/pdf' }, body: pdf.data } });
  const options = { parsers: [{ type: 'pdf', maxPages: 2, pages: true, blocks: true }] };
  const url = `${site.origin}/a.pdf`;
  const batch = await sdk.batchScrape([url], { options, pollInterval: 1 });
  for (const document of [await sdk.parse(pdf, options), await sdk.scrape(url, options), ...batch.data]) {
    assert.partialDeepStrictEqual(document.metadata, { numPages: 2, totalPages: 3, contentType: 'application/pdf' });
    assert.deepEqual(
      document.pages.map(({ pageNumber }) => pageNumber),
      [1, 2],
    );
    assert.match(document.pages[1].markdown, /Oats/);
    assert.doesNotMatch(document.markdown, /Barley/);
    assert.partialDeepStrictEqual(document.blocks[1], { pageNumber: 2, status: 'ok', width: 1700 });
    assert.partialDeepStrictEqual(document.blocks[1].items[0], { id: 'p2.b0', source: 'native_text', readingOrder: 0 });
    assertSpans(document);
  }
  assert.equal(batch.data.length, 1);
});

test('page markers are inserted between pages, and span offsets are adjusted', async () => {
  const plainDocument = await sdk.parse(pdf);
  assert.deepEqual(Object.keys(plainDocument), ['markdown', 'metadata']);
  assert.equal(plainDocument.metadata.sourceURL, 'grains.pdf');
  const markedDocument = await sdk.parse(pdf, { parsers: [{ type: 'pdf', pageMarkers: true }] });
  assert.equal(markedDocument.blocks, undefined);
  assert.match(
    markedDocument.markdown,
    /\n\n---\n\n<!-- page 2 -->\n\n#* ?Oats[^]*\n\n---\n\n<!-- page 3 -->\n\n#* ?Barley/,
  );
  assert.equal(markedDocument.markdown.replaceAll(/---\n\n<!-- page \d -->\n\n/g, ''), plainDocument.markdown);
  assertSpans(await sdk.parse(pdf, { parsers: [{ type: 'pdf', pageMarkers: true, blocks: true }] }));
});

test('parses DOCX files, and HTML that the SDK labels as plain text', async () => {
  const data = await Packer.toBuffer(new Document({ sections: [{ children: [new Paragraph(sampleText)] }] }));
  assert.equal((await sdk.parse({ data, filename: 'Mühle.docx' })).markdown.trim(), sampleText);
  const html = await sdk.parse({ data: `<h2>Ledger</h2><p>${sampleText}</p>`, filename: 'a.html' });
  assert.match(html.markdown, /^#+ Ledger/);
  assert.ok((await sdk.getParseFormats()).some(({ format, available }) => format === 'docx' && available));
});

test('reads each listed format by upload and by URL', async () => {
  const listedExtensions = (await sdk.getParseFormats()).flatMap(({ extensions }) => extensions);
  for (const filename of ['ledger.xlsx', 'ledger.ods', 'harvest.pptx', 'lease.odt', 'lease.epub', 'deu.png']) {
    assert.ok(listedExtensions.includes(extname(filename)));
    const data = readFixture(filename);
    await using site = await startSite({
      '/file': { headers: { 'content-type': 'application/octet-stream' }, body: data },
    });
    const options = { timeout: 120_000 };
    for (const { markdown } of [
      await sdk.parse({ data, filename }, options),
      await sdk.scrape(`${site.origin}/file`, options),
    ])
      assert.match(markdown, /Alder Hill|Müller/);
  }
});

test('an invalid upload returns 400 with the cause and is not charged', async () => {
  const { spent } = await getAccount();
  await assert.rejects(sdk.parse({ data: pdf.data.subarray(0, 60), filename: 'cut.pdf' }), {
    status: 400,
    code: 'unsupported_content',
  });
  await assert.rejects(sdk.parse({ data: Buffer.alloc(50_000_001, 97), filename: 'a.txt' }), {
    status: 400,
    message: /larger than/,
  });
  const postInvalidUpload = async (body, headers) => {
    const init = { method: 'POST', body, headers: { authorization: `Bearer ${key}`, ...headers } };
    const response = await fetch(`${leafmill.origin}/v2/parse`, init);
    assert.equal(response.status, 400);
    return (await response.json()).error;
  };
  const buildForm = (...parts) => {
    const formData = new FormData();
    for (const part of parts) formData.append(...part);
    return formData;
  };
  const filePart = ['file', new Blob([sampleText]), 'a.txt'];
  assert.match(await postInvalidUpload('{}'), /multipart form/);
  assert.match(await postInvalidUpload(buildForm(['options', '{}'])), /multipart form/);
  assert.match(await postInvalidUpload(buildForm(filePart, ['options', '{'])), /must be JSON/);
  assert.match(await postInvalidUpload(buildForm(filePart, filePart)), /one file/);
  assert.match(
    await postInvalidUpload(buildForm(filePart, ['options', '{"formats":["screenshot"]}'])),
    /uploads are never rendered/,
  );
  const truncatedBody = '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nrye';
  assert.match(
    await postInvalidUpload(truncatedBody, { 'content-type': 'multipart/form-data; boundary=b' }),
    /cannot be parsed/,
  );
  assert.equal((await getAccount()).spent, spent);
});
