import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drawLines } from './pdf-maker.ts';
import { drawCjkText, extractContent, extractMarkdown } from './pdf-support.ts';

const proseLines = [
  'The mill on the east bank grinds rye on weekdays and oats on',
  'holidays, whenever the river is high enough to turn the wheel',
  'that was rebuilt in oak in the year after the flood. Since then the',
  'miller has kept a ledger of every sack, so that each farm gets',
  'back the flour of its own grain.',
];
const prose = proseLines.join(' ');

for (const [side, x] of Object.entries({ left: 40, right: 400 })) {
  test(`removes line numbers in the ${side} margin`, async () => {
    const markdown = await extractMarkdown((pdf) => {
      drawLines(pdf, ['8', '9', '10', '11', '12'], x, 200, 22);
      drawLines(pdf, proseLines, 72, 200, 22);
    });
    assert.equal(markdown, prose);
  });
}

test('keeps the numbers of numbered rows', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawLines(pdf, ['1', '2', '3', '4'], 40, 200);
    drawLines(pdf, ['open the sluice', 'fill the hopper', 'set the stones', 'tie the sack'], 72, 200);
  });
  assert.match(markdown, /1 \| open the sluice[^]*4 \| tie the sack/);
});

const watermarks = {
  diagonal: (pdf) => pdf.rotate(-40, { origin: [200, 450] }).text('Parish copy', 200, 450),
  'steep diagonal': (pdf) => pdf.rotate(-55, { origin: [200, 450] }).text('Parish copy', 200, 450),
  overprinted: (pdf) => pdf.text('Parish copy', 80, 205),
  stamped: (pdf) => pdf.text('DRAFT', 200, 450),
};
for (const [name, drawWatermark] of Object.entries(watermarks)) {
  test(`a ${name} watermark is neither the title nor content`, async () => {
    const drawPage = (pdf) => {
      drawLines(pdf.fontSize(20), ['Mill rules'], 72, 150);
      drawLines(pdf.fontSize(11), proseLines, 72, 200);
      drawWatermark(pdf.fontSize(60));
    };
    const { title, markdown } = await extractContent([drawPage]);
    assert.deepEqual([title, markdown], ['Mill rules', `# Mill rules\n\n${prose}`]);
  });
}

test('keeps diagonal text that is the only text of its page', async () => {
  const { markdown } = await extractContent([
    (pdf) => watermarks.diagonal(pdf.fontSize(60)),
    (pdf) => drawLines(pdf, proseLines, 72, 200),
  ]);
  assert.match(markdown, /Parish copy/);
});

const extractKorean = (lines) =>
  extractMarkdown((pdf) =>
    drawCjkText(
      pdf,
      lines.map((line, index) => [line, 72, 200 + 16 * index]),
      'ko',
    ),
  );

test('joins Korean lines by their trailing spaces', async () => {
  const lines = ['물레방아는 강의 동쪽에 있으며 매일 ', '호밀을 빻지만 토요일 아침마다 귀', '리를 빻습니다.'];
  assert.equal(await extractKorean(lines), lines.join(''));
});

test('joins Korean words that wrap at a syllable in a file without trailing spaces', async () => {
  const lines = [
    '물레방아는 강의 동쪽에 있으며 호밀',
    '을 빻습니다만 토요일이 되면 물레방',
    '아가 쉬고 마을 사람들이 모여 귀리를',
    '손으로 빻습니다.',
  ];
  assert.equal(await extractKorean(lines), `${lines.slice(0, 3).join('')} ${lines[3]}`);
});

test('keeps the space between Korean lines that wrap only between words', async () => {
  const lines = ['물레방아는 강의 동쪽에 있으며 매일', '호밀을 빻지만 토요일 아침에는 항상', '귀리를 빻습니다.'];
  assert.equal(await extractKorean(lines), lines.join(' '));
});

for (const pitch of [6.6, 7.2, 7.8]) {
  test(`code on a grid of ${pitch} points, wider than its glyphs, gets no extra spaces`, async () => {
    const code = ['for (sack_id in mill.sacks) {', '        weigh(sack_id, "kg");', '}'];
    const markdown = await extractMarkdown((pdf) => {
      drawLines(pdf, proseLines, 72, 100);
      // LaTeX's listings package spreads each token evenly over its columns.
      for (const [row, line] of code.entries()) {
        for (const { 0: token, index } of line.matchAll(/[a-z]+|\S/g)) {
          const characterSpacing = (token.length * (pitch - 6)) / (token.length + 1);
          pdf.font(token === 'for' ? 'Courier-Bold' : 'Courier').fontSize(10);
          pdf.text(token, 72 + index * pitch + characterSpacing, 220 + 12 * row, {
            lineBreak: false,
            characterSpacing,
          });
        }
      }
    });
    assert.equal(markdown, `${prose}\n\n\`\`\`\n${code.join('\n')}\n\`\`\``);
  });
}

test('reads the state of check box and radio button fields', async () => {
  const markdown = await extractMarkdown((pdf) => {
    drawLines(pdf.initForm(), ['Grind fine', 'Deliver'], 90, 200, 30);
    pdf.annotate(72, 198, 12, 12, { Subtype: 'Widget', FT: 'Btn', AS: 'Yes' });
    pdf.annotate(72, 228, 12, 12, { Subtype: 'Widget', Parent: { FT: 'Btn', Ff: 1 << 15 }, AS: 'Off' });
  });
  assert.equal(markdown, '☒ Grind fine\n\n☐ Deliver');
});

test('reads check marks that are drawn on the page', async () => {
  const drawBoxes = (pdf) => {
    drawLines(pdf, ['Grind fine', 'Deliver'], 90, 200, 30);
    for (const y of [199, 229]) pdf.rect(72, y, 10, 10).stroke();
    return pdf;
  };
  assert.equal(await extractMarkdown(drawBoxes), 'Grind fine\n\nDeliver');
  assert.equal(
    await extractMarkdown((pdf) => drawBoxes(pdf).moveTo(74, 234).lineTo(76, 237).lineTo(81, 230).stroke()),
    '☐ Grind fine\n\n☒ Deliver',
  );
});
