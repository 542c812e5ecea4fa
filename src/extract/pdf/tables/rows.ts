import { getWidth } from '../geometry.ts';
import { type Line, Style } from '../model.ts';
import { hasEarlyLineBreak } from '../paragraphs.ts';
import { bulletPattern, lowercaseStartPattern, sentenceEndPattern } from '../patterns.ts';
import { type Cell, createCell, type Interval, isValue } from './cells.ts';

/** The text on one baseline of a table, indexed by column. */
export interface TableLine {
  baseline: number;
  size: number;
  cells: (Line | undefined)[];
  hasRuleAbove: boolean;
}

const openEndPattern = /(?:\p{L}-|[,/&]|\b(?:and|or|of|the|for|to|in|with))$/u;

/** Groups the `lines` of a table body into rows. A row has several lines if its cells wrap. */
export function groupIntoRows(lines: TableLine[], columns: Interval[]): Cell[][] {
  const rowSpacing = estimateRowSpacing(lines);
  const rows: Cell[][] = [];
  for (const [index, line] of lines.entries()) {
    const previous = lines[index - 1];
    if (
      !previous ||
      !isRowContinuation(rows.at(-1)!, line, (line.baseline - previous.baseline) / line.size, rowSpacing, columns)
    )
      rows.push(columns.map(() => []));
    for (const [column, fragment] of line.cells.entries()) if (fragment) rows.at(-1)![column]!.push(fragment);
  }
  return rows.map((row) => row.map(createCell));
}

/** Returns the lower quartile of the spacing, in em, above the lines that probably start a row. */
function estimateRowSpacing(lines: TableLine[]): number {
  const spacings = lines.flatMap(({ baseline, size, cells: [label, ...others] }, index) =>
    index &&
    label &&
    !lowercaseStartPattern.test(label.text) &&
    others.some((cell) => cell && !lowercaseStartPattern.test(cell.text))
      ? (baseline - lines[index - 1]!.baseline) / size
      : [],
  );
  return spacings.sort((a, b) => a - b)[spacings.length >> 2] ?? 0;
}

/** Returns whether `line` belongs to `row`. `spacing` is its distance from the previous line, in em. */
function isRowContinuation(
  row: Cell[],
  line: TableLine,
  spacing: number,
  rowSpacing: number,
  columns: Interval[],
): boolean {
  if (line.hasRuleAbove || spacing > 1.6) return false;
  const entries = line.cells.flatMap((fragment, column) =>
    fragment ? { fragment, column, above: row[column]!.at(-1) } : [],
  );
  if (entries.some(({ fragment, above }) => above && isValue(above) && isValue(fragment))) return false;
  // Cells that are centered vertically have baselines between those of their wrapped neighbors.
  if (spacing < 0.8) return true;
  const [label] = line.cells;
  const labelAbove = row[0]!.at(-1);
  if (label && labelAbove && (labelAbove.text.endsWith(':') || (label.style ^ labelAbove.style) & Style.bold))
    return false;
  if (spacing < 0.82 * rowSpacing && entries.every(({ above }) => above)) return true;

  const isWrapped = ({ fragment, column, above }: (typeof entries)[number]): boolean => {
    if (!above) return false;
    const isFull = !hasEarlyLineBreak(above, fragment, columns[column]!.x1);
    const startsLowercase = lowercaseStartPattern.test(fragment.text);
    if (openEndPattern.test(above.text) || (/^\(\D/.test(fragment.text) && !above.text.startsWith('('))) return true;
    if (startsLowercase && !lowercaseStartPattern.test(row[column]![0]!.text))
      return isFull || column > 0 || entries.length === 1;
    if (column) return bulletPattern.test(row[column]![0]!.text) || (isFull && getWidth(above) > 8 * above.size);
    return (
      isFull &&
      getWidth(above) > 12 * above.size &&
      fragment.x0 > above.x0 + 0.3 * above.size &&
      !sentenceEndPattern.test(above.text)
    );
  };
  const hasOnlyLabel = row.every((cell, column) => !column || !cell.length);
  if (!label) {
    if (hasOnlyLabel) return !entries.some(({ fragment }) => isValue(fragment));
    const isSparse = entries.length <= row.filter((cell) => cell.length).length / 2;
    return entries.every(
      (entry) => isWrapped(entry) || (isSparse && entry.above && !isValue(entry.fragment) && !isValue(entry.above)),
    );
  }
  // The values of a row with a wrapped label are on its first line or on its last.
  if (hasOnlyLabel) return isWrapped(entries[0]!);
  const otherEntries = entries.slice(1);
  const hasValues = row.some((cell, column) => column > 0 && cell.some(isValue));
  return (hasValues && otherEntries.length ? otherEntries : entries).every(isWrapped);
}
