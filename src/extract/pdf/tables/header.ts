import { getWidth } from '../geometry.ts';
import type { Box, Line } from '../model.ts';
import { type Cell, createCell, getCenterX, type Interval, hasOverlap, type TextRow } from './cells.ts';
import { type ColumnRange, findColumnIndex, findColumnRange, splitAtColumns } from './columns.ts';
import { findRulesBetween, isFullWidth } from './rules.ts';

interface HeaderCell {
  fragments: Line[];
  range: ColumnRange;
  level: number;
}

/**
 * Builds one row per level of a header. Fragments above each other that cover the same columns are one wrapped cell. A
 * cell with no other below it spans the remaining levels.
 */
export function buildHeaderRows(rows: TextRow[], columns: Interval[], rules: Box[]): Cell[][] {
  const stacks = columns.map((): HeaderCell[] => []);
  for (const [index, row] of rows.entries()) {
    const fragments = row.fragments.flatMap((fragment) => splitAtColumns(fragment, columns));
    const below = rows[index + 1];
    const rulesBelow = below ? findRulesBetween(rules, row.line, below.line) : [];
    const ranges = below
      ? findSpans(fragments, columns, rulesBelow)
      : fragments.map((fragment) => findCoveredColumns(fragment, columns));
    for (const [fragmentIndex, range] of ranges.entries()) {
      const coveredStacks = stacks.slice(range[0], range[1] + 1);
      const above = coveredStacks[0]!.at(-1);
      if (above?.range[0] === range[0] && above.range[1] === range[1]) {
        above.fragments.push(fragments[fragmentIndex]!);
        continue;
      }
      const level = Math.max(...coveredStacks.map((stack) => (stack.at(-1)?.level ?? -1) + 1));
      const cell = { fragments: [fragments[fragmentIndex]!], range, level };
      for (const stack of coveredStacks) stack.push(cell);
    }
  }
  const cells = new Map(stacks.flat().map((cell) => [cell, createCell(cell.fragments)]));
  const levelCount = Math.max(0, ...stacks.map((stack) => (stack.at(-1)?.level ?? -1) + 1));
  return Array.from({ length: levelCount }, (_, level) =>
    stacks.map((stack) => cells.get(stack.findLast((cell) => cell.level <= level)!) ?? []),
  );
}

/** Returns the columns under `fragment`, ignoring one that it overlaps only slightly. */
function findCoveredColumns(fragment: Line, columns: Interval[]): ColumnRange {
  const margin = Math.min(0.7 * fragment.size, getWidth(fragment) / 4);
  const [first, last] = findColumnRange(columns, { x0: fragment.x0 + margin, x1: fragment.x1 - margin });
  const index = findColumnIndex(columns, fragment);
  return first <= last ? [first, last] : [index, index];
}

/** Returns the columns that each of `fragments` labels: those of its underline, or those over which it is centered. */
function findSpans(fragments: Line[], columns: Interval[], rulesBelow: Box[]): ColumnRange[] {
  const ranges = fragments.map((fragment) => findCoveredColumns(fragment, columns));
  const isInGap = (fragment: Line): boolean => {
    const center = getCenterX(fragment);
    return !columns.some((column) => column.x0 - fragment.size < center && center < column.x1 + fragment.size);
  };
  const hasSpans =
    ranges.some(([first, last]) => first < last) || (fragments.length <= columns.length / 2 && fragments.some(isInGap));
  for (const [index, fragment] of fragments.entries()) {
    const underline = rulesBelow.find(
      (rule) =>
        hasOverlap(rule, fragment) &&
        !isFullWidth([rule], columns) &&
        fragments.every((other) => other === fragment || !hasOverlap(rule, other)),
    );
    if (underline) {
      const [first, last] = findColumnRange(columns, { x0: underline.x0 + 3, x1: underline.x1 - 3 });
      if (first <= last) ranges[index] = [first, last];
    } else if (hasSpans && ranges[index]![0] > 0) {
      const minColumn = Math.max(1, (ranges[index - 1]?.[1] ?? 0) + 1);
      const next = fragments[index + 1];
      const maxColumn = next ? ranges[index + 1]![0] - 1 : columns.length - 1;
      ranges[index] = widenSpan(fragment, ranges[index]!, [minColumn, maxColumn], columns);
    }
  }
  return ranges;
}

/** Returns the widest range within `limits` that contains `range` and has `fragment` at its center. */
function widenSpan(fragment: Line, range: ColumnRange, limits: ColumnRange, columns: Interval[]): ColumnRange {
  let best = range;
  for (let first = limits[0]; first <= range[0]; first++) {
    for (let last = range[1]; last <= limits[1]; last++) {
      const offset = Math.abs((columns[first]!.x0 + columns[last]!.x1) / 2 - getCenterX(fragment));
      if (offset < 1.2 * fragment.size && last - first > best[1] - best[0]) best = [first, last];
    }
  }
  return best;
}
