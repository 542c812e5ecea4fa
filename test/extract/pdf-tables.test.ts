import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drawLines } from './pdf-maker.ts';
import { extractContent, extractMarkdown } from './pdf-support.ts';

const columnXs = [72, 220, 290, 360, 430];

/** Draws `rows`, whose cells are separated by `|`, from `y` downward. */
function drawRows(pdf, rows, y, xs = columnXs) {
  for (const [rowIndex, row] of rows.entries())
    for (const [column, text] of row.split('|').entries())
      if (text) drawLines(pdf, [text], xs[column], y + 14 * rowIndex);
}

function drawRules(pdf, ys, x0 = 70, x1 = 480) {
  for (const y of ys) pdf.moveTo(x0, y).lineTo(x1, y).stroke();
}

function drawGrid(pdf, xs, ys) {
  drawRules(pdf, ys, xs[0], xs.at(-1));
  for (const x of xs) pdf.moveTo(x, ys[0]).lineTo(x, ys.at(-1)).stroke();
}

function formatTable([header, ...rows]) {
  return [header, header.replaceAll(/[^|]+|(?<=^|\|)(?=\||$)/g, '---'), ...rows]
    .map((row) => `| ${row.split('|').join(' | ')} |`)
    .join('\n');
}

test('a sparse borderless table keeps its columns', async () => {
  const rows = ['Farm|Rye|Oats|Spelt|Barley', 'Alder|due|||', 'Birch|||paid|', 'Cedar||due||', 'Elm||||paid'];
  assert.equal(await extractMarkdown((pdf) => drawRows(pdf, rows, 200)), formatTable(rows));
});

test('splits a ruled band into its rows of numbers', async () => {
  const rows = ['Grain|Stone|Sacks|Hours', 'Rye|Upper|41|3.5', '|Lower|38|4.0', 'Oats|Upper|16|1.5', '|Lower|12|2.0'];
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, rows, 200);
    drawGrid(pdf, [70, 215, 285, 355, 425], [197, 211, 239, 267]);
  });
  assert.equal(markdown, formatTable(rows));
});

test('keeps a number and its parenthesized error in one ruled cell', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, ['Grain|Mean|Peak', 'Rye|4.1|6.3', '|(0.2)|(0.4)', 'Oats|1.6|2.8', '|(0.1)|(0.3)'], 200);
    drawGrid(pdf, [70, 215, 285, 355], [197, 211, 239, 267]);
  });
  assert.equal(markdown, formatTable(['Grain|Mean|Peak', 'Rye|4.1 (0.2)|6.3 (0.4)', 'Oats|1.6 (0.1)|2.8 (0.3)']));
});

test('splits a ruled column that has two columns of numbers', async () => {
  const rows = ['Grain|In|Out', 'Rye|412|398', 'Oats|168|160', 'Spelt|95|91'];
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, rows, 200);
    drawGrid(pdf, [70, 215, 355], [197, 211, 225, 239, 253]);
  });
  assert.equal(markdown, formatTable(rows));
});

test('repeats the spanning cells of a ruled table', async () => {
  const data = [
    [
      { text: 'Grain', rowSpan: 2 },
      { text: 'Sacks', colSpan: 2 },
    ],
    ['In', 'Out'],
    [{ text: 'Rye', rowSpan: 2 }, '412', '398'],
    ['77', '75'],
  ];
  assert.equal(
    await extractMarkdown((pdf) => pdf.table({ data, position: { x: 72, y: 200 } })),
    formatTable(['Grain|Sacks|Sacks', 'Grain|In|Out', 'Rye|412|398', 'Rye|77|75']),
  );
});

test('builds the spanning and wrapped header of a table with only horizontal rules', async () => {
  const body = ['Rye|412|398|377|360', 'Oats|168|160|151|149'];
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, ['|Spring||Autumn'], 186, [72, 245, 0, 385]);
    drawRows(pdf, ['|Sacks|Sacks|Sacks|Sacks', 'Grain|received|ground|received|ground', ...body], 200);
    drawRules(pdf, [183, 225, 254]);
    drawRules(pdf, [197], 218, 330);
    drawRules(pdf, [197], 358, 470);
  });
  const header = ['Grain|Spring|Spring|Autumn|Autumn', 'Grain|Sacks received|Sacks ground|Sacks received|Sacks ground'];
  assert.equal(markdown, formatTable([...header, ...body]));
});

test('joins wrapped labels and keeps section rows in a borderless table', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawRows(
      pdf,
      ['Item|Spring|Autumn', 'Income', 'Tolls on grain ground for the', 'parish|412|398', 'Rent|20|20'],
      200,
    );
    drawRows(pdf, ['Costs', 'Dressing of the upper and the|35|41', 'lower stones', 'Tar|3|4'], 284);
  });
  const income = ['Income||', 'Tolls on grain ground for the parish|412|398', 'Rent|20|20'];
  const costs = ['Costs||', 'Dressing of the upper and the lower stones|35|41', 'Tar|3|4'];
  assert.equal(markdown, formatTable(['Item|Spring|Autumn', ...income, ...costs]));
});

test('a centered header belongs to the left-aligned column below it', async () => {
  const rows = ['Rye|Dry|41', 'Oats|Damp|16', 'Spelt|Came in wet and was dried over the kiln|9', 'Emmer|Dry|8'];
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, ['Grain|Note|Sacks'], 200, [72, 220, 360]);
    drawRows(pdf, rows, 214, [72, 140, 360]);
  });
  assert.equal(markdown, formatTable(['Grain|Note|Sacks', ...rows]));
});

test('keeps a currency sign with its amount, and reads rows with dot leaders', async () => {
  const markdown = await extractMarkdown((pdf) => {
    const rows = [
      'Item|Spring||Autumn',
      'Tolls . . . . . . . .|$|412|$|398',
      'Rent . . . . . . . .||20||25',
      'Total . . . . . . . .|$|432|$|423',
    ];
    drawRows(pdf, rows, 200, [72, 220, 240, 290, 310]);
  });
  assert.equal(markdown, formatTable(['Item|Spring|Autumn', 'Tolls|$ 412|$ 398', 'Rent|20|25', 'Total|$ 432|$ 423']));
});

const firstPart = ['Grain|Sacks|Flour', 'Rye|412|8650', 'Oats|168|2940'];
const secondPart = ['Spelt|95|1880', 'Barley|61|1175', 'Millet|12|230'];

for (const [name, repeatedRows] of Object.entries({ with: [firstPart[0]], without: [] })) {
  test(`joins a table across a page break ${name} a repeated header`, async () => {
    const { markdown, html, pdf } = await extractContent(
      [(page) => drawRows(page, firstPart, 560), (page) => drawRows(page, [...repeatedRows, ...secondPart], 150)],
      { extras: ['html'], pdf: { pages: true, blocks: true } },
    );
    assert.equal(markdown, formatTable([...firstPart, ...secondPart]));
    assert.deepEqual([html.match(/<table/g).length, html.match(/<tr/g).length], [1, 6]);
    assert.equal(pdf.pages[1].markdown, formatTable([firstPart[0], ...secondPart]));
    for (const item of pdf.blocks.flatMap((page) => page.items))
      assert.equal(markdown.slice(...item.markdownSpan), item.content);
  });
}

for (const [name, { nextRows, expectedRows }] of Object.entries({
  'joins a row that a page break splits': {
    nextRows: ['|in repair|', 'Oats|Is dried|5'],
    expectedRows: ['Rye|Keeps the wheel in repair|4', 'Oats|Is dried|5'],
  },
  'joins the last row of a table that a page break splits': {
    nextRows: ['|in repair|'],
    expectedRows: ['Rye|Keeps the wheel in repair|4'],
  },
  'does not join a row that has its own value': {
    nextRows: ['|in sacks|6'],
    expectedRows: ['Rye|Keeps the wheel|4', '|in sacks|6'],
  },
})) {
  test(name, async () => {
    const header = 'Grain|Duty|Fee';
    const drawTable = (rows, y) => (page) => {
      drawRows(page, rows, y, [72, 220, 360]);
      drawGrid(
        page,
        [70, 215, 355, 420],
        Array.from({ length: rows.length + 1 }, (_, index) => y - 3 + 14 * index),
      );
    };
    const { markdown, pdf } = await extractContent(
      [drawTable([header, 'Spelt|Is weighed|3', 'Rye|Keeps the wheel|4'], 560), drawTable([header, ...nextRows], 150)],
      { pdf: { pages: true, blocks: true } },
    );
    assert.equal(markdown, formatTable([header, 'Spelt|Is weighed|3', ...expectedRows]));
    for (const item of pdf.blocks.flatMap((page) => page.items))
      assert.equal(markdown.slice(...item.markdownSpan), item.content);
  });
}

test('a ruled table with two labelled rows of tall cells is not a page frame', async () => {
  const lines = Array.from({ length: 16 }, () => 'and the wheel is kept');
  const markdown = await extractMarkdown((pdf) => {
    for (const [index, y] of [103, 343].entries())
      drawRows(
        pdf,
        lines.map((line, lineIndex) => (lineIndex ? `|${line}` : `Clause ${index}|Rye is ground|${index}`)),
        y,
        [72, 220, 360],
      );
    drawGrid(pdf, [70, 215, 355, 420], [100, 340, 580]);
  });
  assert.match(markdown, /^\| Clause 1 \| Rye is ground( and the wheel is kept){15} \| 1 \|$/m);
});

test('keeps a column that is empty in the continuation of a table', async () => {
  const sparsePart = ['Spelt||1880', 'Barley||1175', 'Millet||230'];
  assert.equal(
    await extractMarkdown(
      (pdf) => drawRows(pdf, firstPart, 560),
      (pdf) => drawRows(pdf, [firstPart[0], ...sparsePart], 150),
    ),
    formatTable([...firstPart, ...sparsePart]),
  );
});

test('a table header that repeats at the top of every page is not a running header', async () => {
  const parts = [firstPart.slice(1), secondPart, ['Emmer|8|150', 'Einkorn|5|90']];
  const markdown = await extractMarkdown(
    ...parts.map((rows) => (pdf) => {
      drawRows(pdf, [firstPart[0]], 50);
      drawRows(pdf, rows, 72);
    }),
  );
  assert.equal(markdown, formatTable([firstPart[0], ...parts.flat()]));
});

test('a number in a ruled cell at the bottom of a page is not a page number', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, firstPart, 690);
    drawRows(pdf, ['|95'], 740);
    drawGrid(pdf, [70, 215, 285, 355], [687, 701, 715, 729, 755]);
  });
  assert.equal(markdown, formatTable([...firstPart, '|95|']));
});

test('does not join a table that has its own header to the table on the previous page', async () => {
  const otherTable = ['Farm|Acres|Carts', 'Alder|40|2', 'Birch|65|3'];
  assert.equal(
    await extractMarkdown(
      (pdf) => drawRows(pdf, firstPart, 560),
      (pdf) => drawRows(pdf, otherTable, 150),
    ),
    `${formatTable(firstPart)}\n\n${formatTable(otherTable)}`,
  );
});

test('the axis labels of a chart are not a table', async () => {
  assert.doesNotMatch(
    await extractMarkdown((pdf) => drawRows(pdf, ['400|0.8', '300|0.6', '200|0.4', '100|0.2'], 200)),
    /\|/,
  );
});

test('loosely justified text is not a table', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawRows(pdf, ['The miller|weighs|every'], 200, [72, 140, 196]);
    drawRows(pdf, ['sack that|reaches|the mill'], 214, [72, 131, 186]);
    drawRows(pdf, ['before it is|ground|fine.'], 228, [72, 149, 202]);
  });
  assert.doesNotMatch(markdown, /\|/);
});
