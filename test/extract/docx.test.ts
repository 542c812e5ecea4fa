import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { ZipBuffer } from 'node:zlib';
import {
  Document,
  ExternalHyperlink,
  FootnoteReferenceRun,
  HeadingLevel,
  Packer,
  Paragraph,
  Table,
  TableCell,
  TableRow,
  TextRun,
} from 'docx';
import { DocumentPool } from '../../src/extract/pools/document-pool.ts';
import { createDocumentInput } from './pdf-maker.ts';

const pool = new DocumentPool();
after(() => pool.close());

const extractDocx = (body, options) =>
  pool.extract('zip', createDocumentInput(body, options), new AbortController().signal);
const makeDocx = (children, properties) => Packer.toBuffer(new Document({ ...properties, sections: [{ children }] }));
const createLink = (text, url) => new ExternalHyperlink({ link: url, children: [new TextRun(text)] });
const createRow = (...cells) =>
  new TableRow({ children: cells.map((text) => new TableCell({ children: [new Paragraph(text)] })) });

test('extracts the structure and properties of a Word file', async () => {
  const body = await makeDocx(
    [
      new Paragraph({ text: 'Repairs', heading: HeadingLevel.HEADING_1 }),
      new Paragraph({
        children: [
          new TextRun({ text: 'See', bold: true }),
          new TextRun(' '),
          createLink('the ledger', 'https://mill.example/ledger'),
          new FootnoteReferenceRun(1),
        ],
      }),
      new Paragraph({ text: 'Buckets', bullet: { level: 0 } }),
      new Paragraph({ text: 'Oak boards', bullet: { level: 1 } }),
      new Table({ rows: [createRow('Grain', 'Sacks', 'Farm'), createRow('Rye', '412', 'Alder Hill')] }),
    ],
    {
      title: 'Mill report',
      creator: 'The miller',
      footnotes: { 1: { children: [new Paragraph('Kept since the flood.')] } },
    },
  );
  const { content } = await extractDocx(body, { extras: ['links'] });
  assert.deepEqual(content.markdown.split('\n\n'), [
    '# Repairs',
    '**See** [the ledger](https://mill.example/ledger)[^1]',
    '- Buckets\n  - Oak boards',
    '| Grain | Sacks | Farm |\n| --- | --- | --- |\n| Rye | 412 | Alder Hill |',
    '[^1]: Kept since the flood.',
  ]);
  assert.deepEqual([content.title, content.metadata.author], ['Mill report', 'The miller']);
  assert.match(content.mediaType, /wordprocessingml/);
  assert.deepEqual(content.links, [{ url: 'https://mill.example/ledger', text: 'the ledger' }]);
});

test('a numbered list continues after other text and uses its declared start number', async () => {
  const createLevels = (start) => [0, 1].map((level) => ({ level, format: 'decimal', text: `%${level + 1}.`, start }));
  const createListItem = (text, reference, level = 0, instance = 0) =>
    new Paragraph({ text, numbering: { reference, level, instance } });
  const body = await makeDocx(
    [
      createListItem('Rent', 'clauses'),
      createListItem('In flour', 'clauses', 1),
      new Paragraph('It is due at harvest.'),
      createListItem('Repairs', 'clauses'),
      createListItem('The wheel', 'clauses', 1),
      new Paragraph('Schedule'),
      createListItem('Sacks', 'clauses', 0, 1),
      new Paragraph('From the old lease'),
      createListItem('Water', 'late'),
    ],
    {
      numbering: {
        config: Object.entries({ clauses: 1, late: 7 }).map(([reference, start]) => ({
          reference,
          levels: createLevels(start),
        })),
      },
    },
  );
  assert.deepEqual((await extractDocx(body)).content.markdown.split('\n\n'), [
    '1. Rent\n   1. In flour',
    'It is due at harvest.',
    '2. Repairs\n   1. The wheel',
    'Schedule',
    '1. Sacks',
    'From the old lease',
    '7. Water',
  ]);
});

test('converts the quotation styles of Word and LibreOffice to block quotes', async () => {
  const paragraphStyles = ['Quote', 'Quotations'].map((name) => ({ id: name, name }));
  for (const { id } of paragraphStyles) {
    const body = await makeDocx([new Paragraph({ text: 'Rye', style: id })], { styles: { paragraphStyles } });
    assert.equal((await extractDocx(body)).content.markdown, '> Rye');
  }
});

test('escapes HTML and drops javascript: links in a Word file', async () => {
  const { content } = await extractDocx(
    await makeDocx([
      new Paragraph({ children: [new TextRun('<b>rye</b> '), createLink('oats', 'javascript:alert(1)')] }),
    ]),
  );
  assert.equal(content.markdown, '\\<b>rye\\</b> oats');
});

test('a Word file with the text of a block page is returned as content', async () => {
  const lines = ['Access denied', 'Please verify you are a human. Sign in to continue.'];
  const { content } = await extractDocx(
    await makeDocx([new Paragraph({ text: lines[0], heading: HeadingLevel.HEADING_1 }), new Paragraph(lines[1])]),
  );
  assert.equal(content.markdown, `# ${lines.join('\n\n')}`);
});

test('corrupt, empty and oversized Word files fail with unsupported_content and the cause', async () => {
  const validDocx = await makeDocx([new Paragraph('Rye')]);
  const oversizedArchive = new ZipBuffer(validDocx);
  oversizedArchive.addSync('word/document.xml', Buffer.alloc(41 * 2 ** 20, ' '));
  const cases = [
    [validDocx.subarray(0, 2000), /corrupt/],
    [await makeDocx([]), /no content/],
    [oversizedArchive.toBufferSync(), /limit is 40 MB/],
  ];
  for (const [body, expectedMessage] of cases) {
    const { failure } = await extractDocx(body);
    assert.equal(failure.code, 'unsupported_content');
    assert.match(failure.message, expectedMessage);
  }
});
