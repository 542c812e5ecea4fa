import { getWidth } from '../geometry.ts';
import { createLine } from '../lines.ts';
import type { Line } from '../model.ts';
import { type Interval, isNumber, hasOverlap, type TextRow } from './cells.ts';

/** The indices of the first and last column that a fragment covers. */
export type ColumnRange = [first: number, last: number];

/** Text with more columns is assumed to be a plot or a map. */
export const maxColumns = 100;

/** Returns the columns that `fragment` overlaps. If it lies in a gap, `first` is the next column and `last` the previous. */
export function findColumnRange(columns: Interval[], fragment: Interval): ColumnRange {
  let first = 0;
  while (first < columns.length && columns[first]!.x1 <= fragment.x0) first++;
  let last = first - 1;
  while (last + 1 < columns.length && columns[last + 1]!.x0 < fragment.x1) last++;
  return [first, last];
}

/** Returns the index of the first column that `fragment` overlaps, or else of the nearest. */
export function findColumnIndex(columns: Interval[], fragment: Interval): number {
  const [first, last] = findColumnRange(columns, fragment);
  if (first <= last || last < 0) return first;
  return first < columns.length && columns[first]!.x0 - fragment.x1 < fragment.x0 - columns[last]!.x1 ? first : last;
}

/** Widens the column that `fragment` overlaps, or inserts one. A fragment that spans columns changes nothing. */
export function addToColumns(columns: Interval[], { x0, x1 }: Interval): void {
  const [first, last] = findColumnRange(columns, { x0, x1 });
  if (first > last && columns.length < maxColumns) columns.splice(first, 0, { x0, x1 });
  if (first === last) columns[first] = { x0: Math.min(x0, columns[first]!.x0), x1: Math.max(x1, columns[first]!.x1) };
}

/**
 * Infers the columns of `rows`. Narrow fragments are added first, so that spanning cells do not hide a gap. Two adjacent
 * columns are then merged if no row has text in both, or if more rows cross the gap than have text on both sides.
 */
export function inferColumns(rows: TextRow[]): Interval[] {
  const columns: Interval[] = [];
  const fragments = rows.flatMap((row) => row.fragments).sort((a, b) => getWidth(a) - getWidth(b));
  for (const fragment of fragments) addToColumns(columns, fragment);
  for (let index = findSpuriousGap(rows, columns); index >= 0; index = findSpuriousGap(rows, columns)) {
    columns.splice(index, 2, { x0: columns[index]!.x0, x1: columns[index + 1]!.x1 });
    for (const fragment of fragments) addToColumns(columns, fragment);
  }
  return columns;
}

/** Returns the index of the column before the narrowest gap that does not separate cells, or -1. */
function findSpuriousGap(rows: TextRow[], columns: Interval[]): number {
  const supportCounts = columns.map(() => 0);
  const crossingCounts = columns.map(() => 0);
  for (const { fragments } of rows) {
    let previousLast = -2;
    for (const fragment of fragments) {
      const [first, last] = findColumnRange(columns, fragment);
      if (first === previousLast + 1) supportCounts[previousLast]!++;
      for (let index = first; index < last; index++) crossingCounts[index]!++;
      previousLast = last;
    }
  }
  let bestIndex = -1;
  let minGap = Infinity;
  for (let index = 0; index < columns.length - 1; index++) {
    const gap = columns[index + 1]!.x0 - columns[index]!.x1;
    if (gap >= minGap || supportCounts[index]! >= Math.max(1, crossingCounts[index]!)) continue;
    bestIndex = index;
    minGap = gap;
  }
  return bestIndex;
}

/**
 * Splits a `fragment` that overlaps several `columns` into one part per column: at its runs if none crosses a gap, or
 * else at its spaces if it has one number per column. Returns `[fragment]` if it is a spanning cell.
 */
export function splitAtColumns(fragment: Line, columns: Interval[]): Line[] {
  const [first, last] = findColumnRange(columns, fragment);
  if (first >= last) return [fragment];
  const coveredColumns = columns.slice(first, last + 1);
  const { runs } = fragment;
  const runsByColumn = Map.groupBy(runs, (run) => findColumnIndex(columns, run));
  const parts = [...runsByColumn.values()].map(createLine);
  const isSeparate = (part: Line, index: number): boolean =>
    coveredColumns.filter((column) => hasOverlap(column, part)).length < 2 &&
    (!index || part.x0 - parts[index - 1]!.x1 > 0.45 * part.size);
  if (parts.every(isSeparate)) return parts;
  const words = fragment.text.split(' ');
  if (words.length !== coveredColumns.length || !words.every((text) => isNumber({ text }))) return [fragment];
  return coveredColumns.map(({ x0, x1 }, index) => createLine([{ ...runs[0]!, x0, x1, text: words[index]! }]));
}
