import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertRefused,
  convertToMarkdown,
  createArchive,
  editFixture,
  extractFile,
  readFixture,
} from './office-fixture.ts';

for (const name of ['lease.docx', 'lease.odt']) {
  test(`${name} has its numbering, notes, equation, table, code and text box`, async () => {
    const { content } = await extractFile(readFixture(name));
    assert.equal(content.title, 'Mill lease');
    assert.deepEqual(content.markdown.split('\n\n'), [
      '# Article I Rent',
      'The **tenant** pays as in [the ledger](https://mill.example/ledger).[^1]',
      '4. Payment\n   - 4.1 It is due:\n     - (a) in flour;\n     - (b) at harvest.',
      'The toll is $\\frac{w}{16}$ of the grain.',
      '5. Arrears',
      '# Article II Stock',
      '| Grain | Farm |\n| --- | --- |\n| Rye | Alder Hill |\n| Rye | Long Acre |',
      '```\nif wet:\n    dry(sack)\n```',
      'Signed at the mill.',
      'Mind the wheel.',
      '[^1]: Kept since the flood.',
    ]);
  });
}

for (const name of ['ledger.xlsx', 'ledger.ods']) {
  test(`${name} has a table per visible sheet, with values as displayed`, async () => {
    assert.deepEqual((await convertToMarkdown(readFixture(name))).split(/\n+/), [
      '## Deliveries',
      'Autumn deliveries',
      '| Grain | Date | Moisture | Price |',
      '| --- | --- | --- | --- |',
      '| Rye | 03.09.2026 | 14.5% | 1,250.50 € |',
      '| Rye |  | 12.0% | 80.00 € |',
      '| Total |  |  | 1,330.50 € |',
      '## Farms',
      '| Farm | Note |',
      '| --- | --- |',
      '| [Alder Hill](https://mill.example/alder) | wet \\| late<br>\\*twice\\* |',
    ]);
  });
}

const createWorkbook = (sheetData, edits) =>
  editFixture('ledger.xlsx', {
    'xl/worksheets/sheet1.xml': () => `<x:worksheet><x:sheetData>${sheetData}</x:sheetData></x:worksheet>`,
    ...edits,
  });

test('a sheet of several batches is one table, with its sparse column, links and HTML', async () => {
  const rowNumbers = Array.from({ length: 4000 }, (_, index) => index + 1);
  const getCells = (rowNumber) => [rowNumber, rowNumber === 3999 ? 7 : '', rowNumber * 2];
  const buildRow = (rowNumber) =>
    `<row>${getCells(rowNumber)
      .map((value) => `<c><v>${value}</v></c>`)
      .join('')}</row>`;
  const { content } = await extractFile(createWorkbook(rowNumbers.map(buildRow).join('')), {
    extras: ['html', 'links'],
  });
  const expectedLines = rowNumbers.map((rowNumber) => `| ${getCells(rowNumber).join(' | ')} |`);
  assert.equal(content.markdown.split('\n\n')[1], expectedLines.toSpliced(1, 0, '| --- | --- | --- |').join('\n'));
  const [tableHtml] = content.html.split('</table>');
  assert.deepEqual([tableHtml.match(/<th>/g).length, tableHtml.match(/<tr>/g).length], [3, 4000]);
  assert.deepEqual(
    content.links.map(({ url }) => url),
    ['https://mill.example/alder'],
  );
});

test('a single column of long texts is a table', async () => {
  const texts = ['Notes', 'Long. '.repeat(30).trim()];
  const rows = texts.map((text) => `<row><c t="inlineStr"><is><t>${text}</t></is></c></row>`);
  const markdown = await convertToMarkdown(createWorkbook(rows.join('')));
  assert.equal(markdown.split('\n\n')[1], `| Notes |\n| --- |\n| ${texts[1]} |`);
});

test('an ODT title is a heading even if its style is not defined', async () => {
  const body = editFixture('lease.odt', {
    'styles.xml': () => '<document-styles/>',
    'content.xml': () =>
      '<document-content><body><text><p style-name="Title">Lease</p></text></body></document-content>',
  });
  assert.equal(await convertToMarkdown(body), '# Lease');
});

test('XLSX cell types, built-in formats and the 1904 date system', async () => {
  const cells = [
    '<c s="1"><v>1</v></c>',
    '<c s="2"><v>1.5</v></c>',
    '<c><v>0.30000000000000004</v></c>',
    '<c><v>4006381333931</v></c>',
    '<c t="b"><v>1</v></c>',
    '<c t="e"><v>#DIV/0!</v></c>',
    '<c><f>A1+1</f></c>',
    '<c t="inlineStr"><is><t>水車</t><rPh><t>スイシャ</t></rPh></is></c>',
  ];
  const body = createWorkbook(`<row>${cells.join('')}</row>`.repeat(2), {
    'xl/styles.xml': () =>
      '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="46"/></cellXfs></styleSheet>',
    'xl/workbook.xml': (xml) => xml.replace('<workbookPr', '$& date1904="1"'),
  });
  assert.equal(
    (await convertToMarkdown(body)).split('\n')[2],
    '| 1904-01-02 | 36:00:00 | 0.3 | 4006381333931 | TRUE | #DIV/0! | =A1+1 | 水車 |',
  );
});

test('PPTX has a section per visible slide, in reading order, with tables and notes', async () => {
  assert.deepEqual((await convertToMarkdown(readFixture('harvest.pptx'))).split('\n\n'), [
    '## Slide 1: Harvest review',
    'Gains',
    '- More rye\n  - From Alder Hill',
    'Risks',
    'The dam leaks.',
    '### Notes',
    'Thank the carters.',
    '## Slide 3',
    '| Grain | Sacks | Farm |\n| --- | --- | --- |\n| Rye | 412 | Alder Hill |',
  ]);
});

test('a PPTX placeholder inherits its position from the layout and its bullets from the master', async () => {
  const buildShape = (index, content) =>
    `<p:sp><p:nvSpPr><p:nvPr><p:ph idx="${index}"/></p:nvPr></p:nvSpPr>${content}</p:sp>`;
  const buildText = (text) => `<p:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody>`;
  const buildPosition = (x) => `<p:spPr><a:xfrm><a:off x="${x}" y="0"/><a:ext cx="5" cy="5"/></a:xfrm></p:spPr>`;
  const buildSlide = (shapes) => `<p:sld><p:cSld><p:spTree>${shapes}</p:spTree></p:cSld></p:sld>`;
  const body = editFixture('harvest.pptx', {
    'ppt/slides/slide1.xml': () => buildSlide(buildShape(2, buildText('Right')) + buildShape(1, buildText('Left'))),
    'ppt/slides/_rels/slide1.xml.rels': (xml) => xml.replace(/slideLayout\d+/, 'slideLayout1'),
    'ppt/slideLayouts/slideLayout1.xml': () =>
      buildSlide(buildShape(1, buildPosition(0)) + buildShape(2, buildPosition(10))),
    'ppt/slideMasters/slideMaster1.xml': () =>
      '<p:sldMaster><p:txStyles><p:bodyStyle><a:lvl1pPr><a:buChar/></a:lvl1pPr></p:bodyStyle></p:txStyles></p:sldMaster>',
  });
  assert.match(await convertToMarkdown(body), /^## Slide 1\n\n- Left\n+- Right\n/);
});

test('EPUB chapters are in spine order, with their footnotes', async () => {
  const { content } = await extractFile(readFixture('lease.epub'));
  assert.deepEqual([content.title, content.mediaType], ['Mill lease', 'application/epub+zip']);
  assert.match(content.markdown, /^Rent\n[^]*\[\^1\]\n[^]*\[\^1\]: Kept since the flood\.\n\nStock\n/);
  const reversedBook = editFixture('lease.epub', {
    'OEBPS/content.opf': (xml) => xml.replace(/(<itemref[^>]*>)\s*(<itemref[^>]*>)/, '$2$1'),
  });
  assert.match(await convertToMarkdown(reversedBook), /^Stock\n[^]*\nRent\n/);
});

test('encrypted, corrupt and unsupported archives fail with the cause', async () => {
  const encryptionXml = '<encryption><CipherReference URI="OEBPS/sections/section0001.xhtml"/></encryption>';
  await assertRefused(
    editFixture('lease.epub', { 'META-INF/encryption.xml': () => encryptionXml }),
    /EPUB file is encrypted with DRM/,
  );
  await assertRefused(
    editFixture('lease.odt', { 'META-INF/manifest.xml': () => '<manifest><encryption-data/></manifest>' }),
    /ODT file is encrypted/,
  );
  await assertRefused(editFixture('ledger.ods', { 'content.xml': (xml) => xml.slice(0, -500) }), /ODS file is corrupt/);
  await assertRefused(
    editFixture('lease.docx', { 'word/document.xml': () => '<a>'.repeat(100_000) }),
    /nested too deeply/,
  );
  await assertRefused(
    createArchive({ 'rye.txt': 'Rye' }),
    /is application\/zip, which is not supported.*PDF, DOCX, XLSX/,
  );
  await assertRefused(
    createArchive({ mimetype: Buffer.from('application/vnd.oasis.opendocument.presentation') }),
    /opendocument\.presentation, which is not supported/,
  );
});

test('an archive that expands past a limit is refused', async () => {
  const padding = ' '.repeat(41 * 2 ** 20);
  const oversizedBook = editFixture('lease.epub', { 'OEBPS/sections/section0001.xhtml': () => padding });
  await assertRefused(oversizedBook, /limit is 40 MB/);
  const sizeOffset = oversizedBook.lastIndexOf('OEBPS/sections/section0001.xhtml') - 22;
  oversizedBook.writeUInt32LE(1000, sizeOffset);
  await assertRefused(oversizedBook, /does not match its size/);

  const longString = { 'xl/sharedStrings.xml': () => `<sst><si><t>${'a'.repeat(30_000)}</t></si></sst>` };
  await assertRefused(createWorkbook('<row><c t="s"><v>0</v></c></row>'.repeat(2000), longString), /limit is 40 MB/);
  const repeatedRow =
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="1000"><text:p>a</text:p></table:table-cell></table:table-row>';
  await assertRefused(
    editFixture('ledger.ods', { 'content.xml': (xml) => xml.replace('</table:table>', `${repeatedRow}$&`) }),
    /limit is 1,000,000 cells/,
  );
});
