import { computeBoundingBox, computeFraction, getWidth } from './geometry.ts';
import { groupIntoLines, splitIntoCells } from './lines.ts';
import { type Run, Style } from './model.ts';
import { hangulPattern, lowercaseStartPattern, sentenceEndPattern, unspacedScriptPattern } from './patterns.ts';

const minNumberCount = 4;

/** Returns `runs` without the line numbers that manuscripts, bills and court filings have in the left or right margin. */
export function removeLineNumbers(runs: Run[]): Run[] {
  const isInteger = (run: Run): boolean => run.text.length < 5 && /^\d+$/.test(run.text);
  const integers = runs.filter(isInteger);
  if (integers.length < minNumberCount) return runs;
  const { y0, y1 } = computeBoundingBox(integers);
  const textRuns = runs.filter((run) => run.y1 > y0 && run.y0 < y1 && !isInteger(run));
  const textBox = computeBoundingBox(textRuns);
  const lineNumbers = [
    integers.filter((run) => run.x1 < textBox.x0),
    integers.filter((run) => run.x0 > textBox.x1),
  ].filter(isSequence);
  if (!lineNumbers.length || !isWrappedProse(textRuns)) return runs;
  const removedRuns = new Set(lineNumbers.flat());
  return runs.filter((run) => !removedRuns.has(run));
}

/** Returns whether `numbers` increase from top to bottom in steps of 1, 5 or 10. */
function isSequence(numbers: Run[]): boolean {
  if (numbers.length < minNumberCount) return false;
  const values = numbers.toSorted((a, b) => a.baseline - b.baseline).map((run) => Number(run.text));
  const steps = values.slice(1).map((value, index) => value - values[index]!);
  return [1, 5, 10].some((expected) => computeFraction(steps, (step) => step === expected) >= 0.85);
}

/** Returns whether sentences continue from line to line. The numbered rows of a table or a list are each complete. */
function isWrappedProse(runs: Run[]): boolean {
  const lines = groupIntoLines(runs);
  const width = getWidth(computeBoundingBox(lines));
  const wrappedLines = lines.filter((line, index) => {
    const above = lines[index - 1];
    if (!above || getWidth(above) < Math.max(0.8 * width, 18 * above.size) || sentenceEndPattern.test(above.text))
      return false;
    const canContinue = [lowercaseStartPattern, unspacedScriptPattern, hangulPattern].some((pattern) =>
      pattern.test(line.text[0]!),
    );
    return canContinue && !(line.style & Style.mono) && splitIntoCells(line).length < 2;
  });
  return wrappedLines.length >= Math.max(2, 0.25 * lines.length);
}
