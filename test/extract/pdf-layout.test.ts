import assert from 'node:assert/strict';
import { test } from 'node:test';
import MarkdownIt from 'markdown-it';
import { drawLines } from './pdf-maker.ts';
import { drawCjkText, extractContent, extractMarkdown } from './pdf-support.ts';

const leftColumn = [
  'The mill on the east bank grinds rye on weekdays',
  'and oats on Saturdays, whenever the river is high',
  'enough to turn the wheel. It was rebuilt in oak in',
  'the year after the flood, and since then the miller',
  'has kept a ledger of every sack, so that each farm',
];
const rightColumn = [
  'gets back the flour of its own grain, less the usual',
  'toll of one part in sixteen. Nobody has disputed a',
  'weight in all that time, and the scales are checked',
  'against an iron standard on the first of the month',
  'by the clerk of the parish.',
];
const passage = [...leftColumn, ...rightColumn].join(' ');

test('reads two columns sequentially, after the title', async () => {
  const markdown = await extractMarkdown((pdf) => {
    pdf.fontSize(20).text('A year at the east bank water mill', 160, 90).fontSize(11);
    drawLines(pdf, leftColumn, 72, 140);
    drawLines(pdf, rightColumn, 320, 140);
  });
  assert.equal(markdown, `# A year at the east bank water mill\n\n${passage}`);
});

test('does not interleave columns that are drawn line by line across the page', async () => {
  const markdown = await extractMarkdown((pdf) => {
    for (const rowIndex of leftColumn.keys()) {
      drawLines(pdf, [leftColumn[rowIndex]], 72, 140 + 14 * rowIndex);
      drawLines(pdf, [rightColumn[rowIndex]], 320, 140 + 14 * rowIndex);
    }
  });
  assert.equal(markdown, passage);
});

test('joins a sentence across a page break, defers the footnote and removes the header and page number', async () => {
  const drawHeaderAndFooter = (pdf, pageNumber) => {
    drawLines(pdf, ['Parish records'], 72, 40);
    drawLines(pdf, [String(pageNumber)], 300, 750);
  };
  const { markdown, pdf } = await extractContent(
    [
      (page) => {
        drawHeaderAndFooter(page, 1);
        drawLines(page, leftColumn, 72, 600);
        drawLines(page.fontSize(8), ['* The old wheel was of elm.'], 72, 700);
      },
      (page) => {
        drawHeaderAndFooter(page, 2);
        drawLines(page, rightColumn, 72, 90);
      },
    ],
    { pdf: { pages: true, blocks: true } },
  );
  assert.equal(markdown, `${passage}\n\n\\* The old wheel was of elm.`);
  assert.deepEqual(pdf.pages[1], { pageNumber: 2, markdown: rightColumn.join(' ') });
  assert.deepEqual(
    pdf.blocks[0].items.map(({ id, type, label, markdownSpan }) => [id, type, label, markdownSpan !== null]),
    [
      ['p1.b0', 'page_header', 'page_header', false],
      ['p1.b1', 'text', 'paragraph', true],
      ['p1.b2', 'text', 'footnote', true],
      ['p1.b3', 'page_number', 'page_number', false],
    ],
  );
  for (const { markdownSpan, content } of pdf.blocks.flatMap((page) => page.items)) {
    if (markdownSpan) assert.equal(markdown.slice(...markdownSpan), content);
  }
});

test('does not treat the only line of each page as a running header', async () => {
  for (const y of [30, 72]) {
    const lines = [1, 2, 3, 4, 5].map((pageNumber) => `This is page ${pageNumber} of the ledger.`);
    assert.equal(
      await extractMarkdown(...lines.map((line) => (pdf) => drawLines(pdf, [line], 72, y))),
      lines.join('\n\n'),
    );
  }
});

test('does not treat similar first lines of body text as a running header', async () => {
  const pages = [1, 2, 3].map((pageNumber) => (pdf) => {
    drawLines(pdf, [`Sack ${pageNumber} came from Alder Hill.`], 72, 72);
    drawLines(pdf, [`It was ground on day ${pageNumber}.`], 72, 110);
  });
  assert.equal((await extractMarkdown(...pages)).match(/Sack \d|day \d/g).length, 6);
});

test('dehyphenates across lines and pages, and keeps the hyphen of a compound', async () => {
  const markdown = await extractMarkdown(
    (pdf) =>
      drawLines(
        pdf,
        [
          'A stone-ground loaf keeps for a week in a ven-',
          'tilated crock, and bakers will pay for stone-',
          'ground flour even when the harvest is plen-',
        ],
        72,
        600,
      ),
    (pdf) => drawLines(pdf, ['tiful and prices are low.'], 72, 100),
  );
  assert.equal(
    markdown,
    'A stone-ground loaf keeps for a week in a ventilated crock, and bakers will pay for stone-ground flour even when the harvest is plentiful and prices are low.',
  );
});

test('does not count a hyphenation fragment as a word', async () => {
  const lines = [
    'The miller waits for the carts that come for-',
    'ward one at a time, and then sends them to-',
    'ward the river.',
  ];
  assert.match(await extractMarkdown((pdf) => drawLines(pdf, lines, 72, 200)), /that come forward one/);
});

test('groups double-spaced lines into one paragraph', async () => {
  assert.equal(await extractMarkdown((pdf) => drawLines(pdf, [...leftColumn, ...rightColumn], 72, 140, 26)), passage);
});

test('assigns heading levels and nests lists', async () => {
  const markdown = await extractMarkdown((pdf) => {
    pdf.font('Times-Bold').fontSize(22).text('Mill manual').moveDown();
    pdf.fontSize(15).text('1 Repairs').moveDown().fontSize(11).text('1.1 The wheel').moveDown();
    pdf.font('Times-Roman').text(passage).moveDown();
    pdf.list(['Buckets', ['Oak boards', 'Iron straps'], 'Axle']).moveDown();
    pdf.list(['Close the sluice', 'Wedge the wheel'], { listType: 'numbered' });
  });
  const lists = '- Buckets\n  - Oak boards\n  - Iron straps\n- Axle\n\n1. Close the sluice\n2. Wedge the wheel';
  assert.equal(markdown, `# Mill manual\n\n## 1 Repairs\n\n### 1.1 The wheel\n\n${passage}\n\n${lists}`);
});

test('a ruled table keeps its empty and wrapped cells', async () => {
  const data = [
    ['Grain', 'Sacks', 'Notes'],
    ['Rye', '412', 'Most of it came in dry and was ground on the same day'],
    ['Oats', '', 'wet | mouldy'],
  ];
  assert.equal(
    await extractMarkdown((pdf) => pdf.table({ data, position: { x: 72, y: 200 } })),
    `| Grain | Sacks | Notes |\n| --- | --- | --- |\n| ${data[1].join(' | ')} |\n| Oats |  | wet \\| mouldy |`,
  );
});

test('a rule separates two cells whose gap is no wider than a word gap', async () => {
  const markdown = await extractMarkdown((pdf) => {
    const ruleX = 74 + pdf.widthOfString('Winter rye') + 2;
    for (const [rowIndex, [grain, sacks]] of Object.entries({
      Grain: 'Sacks',
      'Winter rye': '412',
      Oats: '168',
    }).entries()) {
      drawLines(pdf, [grain], 74, 200 + 14 * rowIndex);
      drawLines(pdf, [sacks], ruleX + 2, 200 + 14 * rowIndex);
    }
    for (const y of [197, 211, 225]) pdf.rect(72, y, ruleX - 72, 14).rect(ruleX, y, 40, 14);
    pdf.stroke();
  });
  assert.equal(markdown, '| Grain | Sacks |\n| --- | --- |\n| Winter rye | 412 |\n| Oats | 168 |');
});

test('detects an unruled table by alignment, even if it is drawn column by column', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawLines(pdf, ['Grain', 'Winter rye', 'Oats', 'Spelt'], 72, 200);
    drawLines(pdf, ['Sacks', '412', '168', '95'], 220, 200);
    drawLines(pdf, ['Flour', '8650', '2940', '1880'], 320, 200);
  });
  assert.equal(
    markdown,
    '| Grain | Sacks | Flour |\n| --- | --- | --- |\n| Winter rye | 412 | 8650 |\n| Oats | 168 | 2940 |\n| Spelt | 95 | 1880 |',
  );
});

test('code keeps its indentation and blank lines', async () => {
  const code = ['if (wet) {', '    dry(sack);   // overnight', '', '    weigh(sack);', '}'];
  const markdown = await extractMarkdown((pdf) => drawLines(pdf.text(passage).font('Courier'), code, 72, 200));
  assert.equal(markdown, `${passage}\n\n\`\`\`\n${code.join('\n')}\n\`\`\``);
});

test('an all-monospace page is a paragraph, not a code block', async () => {
  assert.equal(await extractMarkdown((pdf) => pdf.font('Courier').text(passage, 72, 200)), passage);
});

test('applies the links option and the links extra, and drops javascript: links', async () => {
  const page = (pdf) => {
    pdf.text('See ', 72, 200, { continued: true }).text('the ledger', { link: '../ledger', continued: true });
    pdf.text(' or ', { link: null, continued: true }).text('this', { link: 'javascript:alert(1)' });
  };
  const content = await extractContent([page], { extras: ['links', 'text', 'html'] });
  assert.equal(content.markdown, 'See [the ledger](https://mill.example/ledger) or this');
  assert.equal(content.text, 'See the ledger or this');
  assert.equal(content.html.trim(), '<p>See <a href="https://mill.example/ledger">the ledger</a> or this</p>');
  assert.deepEqual(content.links, [{ url: 'https://mill.example/ledger', text: 'the ledger' }]);
  assert.equal((await extractContent([page], { links: false })).markdown, 'See the ledger or this');
});

test('escapes Markdown and HTML syntax in page text', async () => {
  const text = '# <script>alert(1)</script> *not bold* [a](b) `c`';
  const markdown = await extractMarkdown((pdf) => drawLines(pdf, [text], 72, 200));
  const html = new MarkdownIt({ html: true }).render(markdown);
  assert.equal(html.trim(), `<p>${text.replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</p>`);
});

test('detects word gaps that are encoded as letter spacing', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawLines(pdf, ['The river was high all through the autumn.'], 72, 100);
    pdf.addContent('q 1 0 0 -1 0 792 cm BT /F2 11 Tf 72 600 Td (bu) Tj 2.8 Tc (tt) Tj 0 Tc -2.8 0 Td ET Q');
    pdf.addContent('q 1 0 0 -1 0 792 cm BT /F2 11 Tf 72 500 Td 2.8 Tc (SPACED) Tj ET Q');
  });
  assert.match(markdown, /but t\n\nSPACED$/);
});

test('extracts a rotated page upright and reports boxes in display coordinates', async () => {
  const { markdown, pdf } = await extractContent(
    [
      (page) => {
        page.page.dictionary.data.Rotate = 90;
        drawLines(page.rotate(-90).translate(-792, 0), [...leftColumn, ...rightColumn], 79.2, 306);
      },
    ],
    { pdf: { blocks: true } },
  );
  const [{ width, height, items }] = pdf.blocks;
  assert.equal(markdown, passage);
  assert.deepEqual([width, height], [2200, 1700]);
  assert.deepEqual(
    items[0].bbox.slice(0, 2).map((fraction) => fraction.toFixed(2)),
    ['0.10', '0.50'],
  );
  assert.deepEqual([items[0].source, items[0].confidence], ['native_text', { layout: null, ocr: null }]);
});

test('Japanese lines are joined without spaces', async () => {
  const lines = [
    '水車小屋は川の東岸にあって毎日ライ麦を',
    '挽いていますが土曜日だけは燕麦を挽くこ',
    'とになっています',
  ];
  const segments = lines.map((line, rowIndex) => [line, 72, 200 + 16 * rowIndex]);
  assert.equal(await extractMarkdown((pdf) => drawCjkText(pdf, segments)), lines.join(''));
});

test('extracts form field values', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawLines(pdf.initForm(), ['Farm:'], 72, 200);
    pdf.formText('farm', 103, 197, 100, 14, { value: 'Alder Hill', fontSize: 11 });
  });
  assert.equal(markdown, 'Farm: Alder Hill');
});

test('groups lines into a paragraph for a bitmap font whose unit is printer dots', async () => {
  const lines = [
    'the mill on the east bank grinds rye on weekdays',
    'and oats on saturdays whenever the river is high',
    'enough',
  ];
  const markdown = await extractMarkdown((pdf) => {
    const glyph = pdf.ref({});
    glyph.end('40 0 4 0 36 40 d1 4 0 32 40 re f');
    const glyphNames = 'abcdefghijklmnopqrstuvwxyz'.split('');
    pdf.page.fonts.T = {
      Type: 'Font',
      Subtype: 'Type3',
      FontBBox: [0, -20, 80, 70],
      FontMatrix: [1, 0, 0, 1, 0, 0],
      FirstChar: 97,
      LastChar: 122,
      Widths: glyphNames.map(() => 40),
      Encoding: { Differences: [97, ...glyphNames] },
      CharProcs: Object.fromEntries(glyphNames.map((name) => [name, glyph])),
    };
    for (const [rowIndex, line] of lines.entries()) {
      pdf.addContent(
        `BT /T 1 Tf .12 0 0 -.12 72 ${200 + 12 * rowIndex} Tm [(${line.replaceAll(' ', ') -28000 (')})] TJ ET`,
      );
    }
  });
  assert.equal(markdown, lines.join(' '));
});

test('the anchors extra has the offset at which each page starts', async () => {
  const pages = [
    (pdf) => drawLines(pdf, leftColumn, 72, 600),
    (pdf) => drawLines(pdf, rightColumn, 72, 200),
    () => {},
    (pdf) => drawLines(pdf, ['The wheel was tarred in May.'], 72, 300),
  ];
  const { markdown, anchors } = await extractContent(pages, { extras: ['anchors'] });
  assert.deepEqual(anchors, [
    { offset: 0, id: 'page=1' },
    { offset: markdown.indexOf('gets back'), id: 'page=2' },
    { offset: markdown.indexOf('The wheel was'), id: 'page=4' },
  ]);
  assert.equal((await extractContent(pages)).anchors, undefined);
});
