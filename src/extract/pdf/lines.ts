import { splitBefore, computeBoundingBox } from './geometry.ts';
import { type Line, type Run, Style } from './model.ts';
import { rightToLeftPattern } from './patterns.ts';

/** Groups `runs` into lines, from top to bottom. Superscripts and subscripts stay in their line. */
export function groupIntoLines(runs: Run[]): Line[] {
  if (runs.length < 2) return runs.length ? [createLine(runs)] : [];
  let dominantRun: Run | undefined;
  const sortedRuns = runs.toSorted((a, b) => a.baseline - b.baseline);
  const rows = splitBefore(sortedRuns, (run, row) => {
    dominantRun = row.length === 1 ? row[0]! : dominantRun!;
    const overlap = Math.min(dominantRun.y1, run.y1) - Math.max(dominantRun.y0, run.y0);
    if (overlap < 0.45 * Math.min(dominantRun.size, run.size)) return true;
    if (run.size > dominantRun.size || (run.size === dominantRun.size && run.text.length > dominantRun.text.length))
      dominantRun = run;
    return false;
  });
  return rows.map((row) => createLine(row.sort(compareByPosition)));
}

/** Orders runs by `x0`, or by drawing order if they start at the same x, as accents and stacked subscripts do. */
function compareByPosition(a: Run, b: Run): number {
  return Math.abs(a.x0 - b.x0) < 0.1 * a.size ? a.order - b.order : a.x0 - b.x0;
}

/** Creates a line from `visualRuns`, which must be sorted from left to right. */
export function createLine(visualRuns: Run[]): Line {
  const runs = visualRuns.length > 1 && visualRuns.some(isRightToLeft) ? sortLogically(visualRuns) : visualRuns;
  let dominantRun = runs[0]!;
  let text = '';
  let totalLength = 0;
  let boldLength = 0;
  let monoLength = 0;
  let mathLength = 0;
  let previousRun: Run | undefined;
  for (const run of runs) {
    text += previousRun && hasSpaceBetween(previousRun, run) ? ` ${run.text}` : run.text;
    previousRun = run;
    if (run.text.length * run.size ** 2 > dominantRun.text.length * dominantRun.size ** 2) dominantRun = run;
    totalLength += run.text.length;
    if (run.style & Style.bold) boldLength += run.text.length;
    if (run.style & Style.mono) monoLength += run.text.length;
    if (run.style & Style.math) mathLength += run.text.length;
  }
  const style =
    (boldLength && boldLength >= 0.9 * (totalLength - mathLength - (boldLength < monoLength ? 0 : monoLength))
      ? Style.bold
      : 0) |
    (monoLength && monoLength >= 0.85 * (totalLength - mathLength) ? Style.mono : 0) |
    (mathLength > 0.3 * totalLength ? Style.math : 0);
  // Use the size of the surrounding text if the dominant run is slightly smaller, as code and URLs often are.
  let { size } = dominantRun;
  for (const run of runs)
    if (run.size > size && run.size < 1.3 * dominantRun.size && run.text.length > 1 && !(run.style & Style.math))
      size = run.size;
  const { x0, y0, x1, y1 } = computeBoundingBox(runs);
  return { x0, y0, x1, y1, runs, text, baseline: dominantRun.baseline, size, style };
}

export const isRightToLeft = (run: Run): boolean => run.text.length === 1 && rightToLeftPattern.test(run.text);

/** Converts `runs` from visual to logical order. Sequences in the opposite direction keep their internal order. */
function sortLogically(runs: Run[]): Run[] {
  const sumTextLength = (subset: Run[]): number => subset.reduce((sum, run) => sum + run.text.length, 0);
  const isRightToLeftLine = sumTextLength(runs.filter(isRightToLeft)) > sumTextLength(runs) / 3;
  const isOppositeDirection = (run: Run): boolean =>
    isRightToLeftLine ? !isRightToLeft(run) && /[\p{L}\d]/u.test(run.text) : isRightToLeft(run);
  const groups = splitBefore(runs, (run, group) => !isOppositeDirection(run) || !isOppositeDirection(group[0]!));
  return isRightToLeftLine ? groups.reverse().flat() : groups.flatMap((group) => group.reverse());
}

export function computeGap(a: Run, b: Run): number {
  return Math.max(b.x0 - a.x1, a.x0 - b.x1);
}

export function hasSpaceBetween(before: Run, run: Run): boolean {
  const gap = computeGap(before, run) / Math.max(before.size, run.size);
  if (isRightToLeft(run) || isRightToLeft(before)) {
    const isDrawnContiguously =
      Math.abs(run.order - before.order) === 1 && !(run.order > before.order ? run : before).hasLeadingSpace;
    return gap > (isDrawnContiguously ? 0.35 : 0.16);
  }
  if (run.order !== before.order + 1 || run.baseline !== before.baseline) return gap > 0.14;
  return run.hasLeadingSpace || gap > 0.3;
}

/** Splits `line` at gaps wider than 0.95 times its font size. */
export function splitIntoCells(line: Line): Run[][] {
  return splitBefore(line.runs, (run, cell) => computeGap(cell.at(-1)!, run) > 0.95 * line.size);
}

/** Replaces each drop cap in `runs` with a run that has the size and baseline of the text after it. */
export function shrinkDropCaps(runs: Run[]): void {
  for (let index = 0; index < runs.length - 1; index++) {
    const run = runs[index]!;
    const next = runs[index + 1]!;
    if (run.text.length > 1 || run.size < 1.8 * next.size || !/\p{Lu}/u.test(run.text)) continue;
    if (
      Math.abs(next.x0 - run.x1) > next.size ||
      next.baseline > run.baseline - next.size / 2 ||
      next.baseline < run.y0
    )
      continue;
    runs[index] = { ...next, text: run.text, x0: run.x0, x1: next.x0, order: run.order };
    next.hasLeadingSpace = false;
  }
}
