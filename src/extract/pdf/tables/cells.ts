import { splitBefore } from '../geometry.ts';
import { computeGap, createLine, groupIntoLines } from '../lines.ts';
import type { Line, Run } from '../model.ts';

/** A horizontal extent, in points. */
export interface Interval {
  x0: number;
  x1: number;
}

/** A line of text, divided into the fragments that may belong to different cells. */
export interface TextRow {
  line: Line;
  fragments: Line[];
}

/** The lines of a cell. A spanning cell is the same array at every position that it covers. */
export type Cell = Line[];

const numberPattern = /^[-–−+±*<>≤≥~([$€£¥ ]*\.?\d[\d.,' ]*(?:%|[a-z]|[)\]*†‡$€£% ]*)$/;
const missingValuePattern = /^(?:[-–—−†‡#*]|\.{2,3}|n\/?a|n\.a\.)$/i;
const currencySignPattern = /^[$€£¥]$/;

export const isNumber = ({ text }: { text: string }): boolean => numberPattern.test(text);
/** Returns whether `fragment` is a number or a placeholder for a missing number. */
export const isValue = (fragment: Line): boolean => isNumber(fragment) || missingValuePattern.test(fragment.text);
export const isYear = ({ text }: { text: string }): boolean => /^(?:19|20)\d\d$/.test(text);
export const hasOverlap = (a: Interval, b: Interval): boolean => a.x0 < b.x1 && a.x1 > b.x0;
export const getCenterX = ({ x0, x1 }: Interval): number => (x0 + x1) / 2;

/**
 * Splits `line` at gaps over 0.95 em, or over 0.45 em between two numbers. A currency sign stays with the amount after
 * it: financial statements align the sign with the left edge of the cell.
 */
export function createTextRow(line: Line): TextRow {
  if (line.runs.length < 2) return { line, fragments: [line] };
  const startsFragment = (run: Run, group: Run[]): boolean => {
    const previous = group.at(-1)!;
    const gap = computeGap(previous, run) / line.size;
    if (gap < 0.45) return false;
    if (currencySignPattern.test(previous.text) && isNumber(run)) return false;
    return gap > 0.95 || (isNumber(previous) && (isNumber(run) || currencySignPattern.test(run.text)));
  };
  const groups = splitBefore(line.runs, startsFragment);
  if (groups.length < 2) return { line, fragments: [line] };
  const fragments = groups.map((runs) => createLine(runs.sort((a, b) => a.x0 - b.x0)));
  return { line, fragments: fragments.sort((a, b) => a.x0 - b.x0) };
}

/** Creates a cell from `fragments`, joining those that share a baseline. */
export function createCell(fragments: Line[]): Cell {
  return fragments.length < 2 ? fragments : groupIntoLines(fragments.flatMap((fragment) => fragment.runs));
}

/** Removes the columns of `rows` that have no cell of their own. */
export function removeEmptyColumns(rows: Cell[][]): Cell[][] {
  const isUsed = (rows[0] ?? []).map((_, index) =>
    rows.some((row) => row[index]!.length && row[index] !== row[index - 1] && row[index] !== row[index + 1]),
  );
  // Keep one column for a spanning cell that covers only unused columns.
  for (const row of rows) {
    for (const [index, cell] of row.entries())
      if (cell.length && !isUsed[index] && !row.some((other, column) => other === cell && isUsed[column]))
        isUsed[index] = true;
  }
  return rows.map((row) => row.filter((_, index) => isUsed[index]));
}
