import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupIntoLines } from '../../src/extract/pdf/lines.ts';
import { extractVerticalText } from '../../src/extract/pdf/vertical.ts';

// No standard PDF font has these scripts, so the tests start from runs.
const createRun = (text, x0, y0, width, order) => ({
  text,
  x0,
  y0,
  x1: x0 + width,
  y1: y0 + 10,
  baseline: y0 + 8,
  size: 10,
  style: 0,
  order,
  hasLeadingSpace: false,
});
const splitLetters = (text) => text.split('');

test('reads vertical text top to bottom, with columns from right to left', () => {
  const runs = ['水車小屋は', '川の東岸に'].flatMap((column, index) =>
    splitLetters(column).map((letter, row) => createRun(letter, 300 - 16 * index, 100 + 10 * row, 10, 0)),
  );
  const { horizontal, vertical } = extractVerticalText([createRun('2026', 20, 20, 24, 0), ...runs], {
    width: 612,
    height: 792,
  });
  assert.deepEqual(
    groupIntoLines(vertical).map((line) => line.text),
    ['水車小屋は', '川の東岸に'],
  );
  assert.deepEqual(
    horizontal.map(({ text }) => text),
    ['2026'],
  );
});

test('orders a Hebrew line right to left, and its digits left to right', () => {
  const createRightToLeftRuns = (word, right) =>
    splitLetters(word).map((letter, index) => createRun(letter, right - 5 * (index + 1), 100, 5, 0));
  const [line] = groupIntoLines([
    createRun('412', 267, 100, 15, 0),
    ...createRightToLeftRuns('שקים', 264),
    ...createRightToLeftRuns('יש', 295),
  ]);
  assert.equal(line.text, 'יש 412 שקים');
});
