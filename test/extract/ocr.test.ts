import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import sharp from 'sharp';
import { isInMissingLanguage } from '../../src/extract/ocr/language-detection.ts';
import { findLanguageFiles } from '../../src/extract/ocr/languages.ts';
import { buildRuns } from '../../src/extract/ocr/runs.ts';
import { createExtractor } from '../../src/pipeline/extractor.ts';
import { readFixture } from './office-fixture.ts';
import { createDocumentInput } from './pdf-maker.ts';

const htmlExtractor = { close: async () => {} };
const defaultExtractor = createExtractor(htmlExtractor);
after(() => defaultExtractor.close());

const extractImage = (body, options, extractor = defaultExtractor) =>
  extractor.extract(createDocumentInput(body, options), new AbortController().signal, 600_000);
const readExpectedText = (language) => readFixture(`${language}.txt`).toString().trim();
const loadImage = (language) => sharp(readFixture(`${language}.png`));
const createTiff = (...languages) =>
  sharp(
    languages.map((language) => readFixture(`${language}.png`)),
    { join: { animated: true } },
  )
    .tiff({ compression: 'lzw' })
    .toBuffer();

for (const [language, mediaType, encodeImage] of [
  ['deu', 'image/png', (image) => image.unflatten().png()],
  ['fra', 'image/jpeg', (image) => image.rotate(270).withMetadata({ orientation: 6 }).jpeg()],
  ['spa', 'image/webp', (image) => image.rotate(90).webp()],
]) {
  test(`reads ${String(language)} from ${String(mediaType)}`, async () => {
    const { content } = await extractImage(await encodeImage(loadImage(language)).toBuffer());
    assert.deepEqual(
      [content.markdown, content.mediaType, content.pdf, content.warnings],
      [readExpectedText(language), mediaType, undefined, undefined],
    );
  });
}

test('each page of a TIFF has its own language, and an unreadable page is a warning', async () => {
  const { content } = await extractImage(await createTiff('deu', 'fra', 'rus'));
  assert.equal(content.markdown, `${readExpectedText('deu')}\n\n${readExpectedText('fra')}`);
  assert.equal(content.warnings[0].code, 'pages_not_read');
  assert.match(content.warnings[0].message, /^Page 3 .*LEAFMILL_OCR_LANGUAGES/);
});

test('Russian fails by default, and is read when it is added', async () => {
  const { failure } = await extractImage(readFixture('rus.png'));
  assert.equal(failure.code, 'unsupported_content');
  assert.match(failure.message, /^The image \(image\/png\) has no readable text/);

  const extractor = createExtractor(htmlExtractor, ['rus']);
  const result = await extractImage(readFixture('rus.png'), {}, extractor);
  await extractor.close();
  assert.equal(result.content.markdown, readExpectedText('rus'));
});

test('Chinese is read without spaces when it is added', async () => {
  const extractor = createExtractor(htmlExtractor, ['chi_sim']);
  const { content } = await extractImage(readFixture('chi_sim.png'), {}, extractor);
  await extractor.close();
  assert.deepEqual([content.markdown, content.warnings], [readExpectedText('chi_sim'), undefined]);
});

test('a Latin-script language that is not installed is read with a warning', async () => {
  const { content } = await extractImage(readFixture('pol.png'));
  assert.match(content.markdown, /informuje/);
  assert.match(content.warnings[0].message, /^Page 1 .*accents may be wrong \(LEAFMILL_OCR_LANGUAGES/);
});

test('installed languages and lists of names are not a missing language', () => {
  const languageFiles = findLanguageFiles([]);
  assert.ok(isInMissingLanguage(readExpectedText('pol'), languageFiles));
  assert.ok(!isInMissingLanguage(readExpectedText('pol'), { ...languageFiles, pol: 'pol.traineddata' }));
  assert.ok(!isInMissingLanguage('Anna Kowalska, Marco Bellini, '.repeat(20), languageFiles));
  for (const language of ['deu', 'fra', 'spa'])
    assert.ok(!isInMissingLanguage(`${readExpectedText(language)} `.repeat(2), languageFiles));
});

test('a language that is not installed is an error at start', () => {
  assert.throws(() => findLanguageFiles(['missing']), /LEAFMILL_OCR_LANGUAGES has "missing"/);
});

test('Chinese words are joined without spaces', () => {
  const words = ['水车', '转动', '12', '次'].map((text, index) => ({
    text,
    confidence: 90,
    bbox: { x0: index * 50, x1: index * 50 + 40, y0: 0, y1: 20 },
  }));
  const runs = buildRuns([{ lines: [{ words, baseline: { y0: 20, y1: 20 }, rowAttributes: { rowHeight: 20 } }] }], 1);
  assert.deepEqual(
    runs.map((run) => run.text),
    ['水车转动12次'],
  );
});

test('corrupt, blank, oversized and skipped images fail with the cause', async () => {
  const png = readFixture('deu.png');
  const createBlankImage = (side) => sharp({ create: { width: side, height: side, channels: 3, background: 'white' } });
  const oversizedJpeg = await createBlankImage(8).jpeg().toBuffer();
  oversizedJpeg.writeUInt32BE(0x4000_4000, oversizedJpeg.indexOf(Buffer.of(0xff, 0xc0)) + 5);
  for (const [body, expectedMessage, options] of [
    [png.subarray(0, 20), /corrupt/],
    [png.subarray(0, 2000), /damaged/],
    [await createBlankImage(1).png().toBuffer(), /no readable text/],
    [oversizedJpeg, /16384 × 16384 pixels, and the limit is 100 megapixels/],
    [png, /crawl does not read/, { skipImages: true }],
  ]) {
    const { failure } = await extractImage(body, options);
    assert.equal(failure.code, 'unsupported_content');
    assert.match(failure.message, expectedMessage);
  }
});
