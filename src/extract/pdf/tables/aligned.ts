import { computeBoundingBox, getWidth } from '../geometry.ts';
import { startsWithSuperscript } from '../headers-footers.ts';
import { type Block, type Box, createBlock, type Line } from '../model.ts';
import {
  bulletPattern,
  captionPattern,
  dotLeaderPattern,
  lowercaseStartPattern,
  sentenceEndPattern,
} from '../patterns.ts';
import { createTextRow, getCenterX, type Interval, isValue, type TextRow } from './cells.ts';
import { addToColumns, findColumnRange, inferColumns, maxColumns, splitAtColumns } from './columns.ts';
import { findRulesBetween, isFullWidth } from './rules.ts';
import { inferStructure } from './structure.ts';
import { isChart, isTabular } from './validation.ts';

const listMarkerPattern = /^(?:\W|[*†‡]+|\(?\w{1,3}[.)]|\[\w+\])$/;
const notePattern = /^(?:notes?|sources?) ?[:.]/i;

/** The number of consecutive lines without a full row, such as section labels, that a table may contain. */
const maxPendingLines = 3;
const maxRowsForColumnUpdate = 30;

/** A table candidate: the rows from index `first` to `last`, inclusive. */
interface Region {
  first: number;
  last: number;
  columns: Interval[];
  size: number;
}

/** A column's lines. A line that belongs to a table is replaced by undefined. */
type AvailableRows = (TextRow | undefined)[];

/**
 * Finds the tables in a column's `lines` that have no vertical rules. Other lines are returned as arrays. Each table is
 * grown from the line with the most fragments, which shows its columns best. `rules` are the horizontal rules.
 */
export function findAlignedTables(lines: Line[], rules: Box[]): (Block | Line[])[] {
  const rows: AvailableRows = lines.map(createTextRow);
  const countFragments = (index: number): number => rows[index]!.fragments.length;
  const seedIndices = new Set(
    [...lines.keys()]
      .filter(
        (index) => countFragments(index) > 1 && countFragments(index) <= maxColumns && isRowCandidate(rows[index]!),
      )
      .sort((a, b) => countFragments(b) - countFragments(a)),
  );
  const tables: (Region & { block: Block })[] = [];
  for (const seedIndex of seedIndices) {
    const { line, fragments } = rows[seedIndex]!;
    const region: Region = { first: seedIndex, last: seedIndex, columns: [], size: line.size };
    for (const fragment of fragments) addToColumns(region.columns, fragment);
    extendRegion(region, rows, rules, 1);
    extendRegion(region, rows, rules, -1);
    for (let index = region.first; index <= region.last; index++) seedIndices.delete(index);
    const hasRuleAbove = (index: number): boolean =>
      isFullWidth(findRulesBetween(rules, lines[index - 1], lines[index]), region.columns);
    const isRuled = hasRuleAbove(region.first) && hasRuleAbove(region.last + 1);
    if (!isTabular(rows.slice(region.first, region.last + 1) as TextRow[], region.columns, isRuled)) continue;
    if (isRuled || region.columns.length > 2) extendOverHeader(region, rows, rules);
    const tableRows = rows.slice(region.first, region.last + 1) as TextRow[];
    const cells = inferStructure(tableRows, rules);
    if (cells.length < 2 || cells[0]!.length < 2 || isChart(cells)) continue;
    const tableLines = tableRows.map((row) => row.line);
    tables.push({
      ...region,
      block: { ...createBlock('table', tableLines, computeBoundingBox(tableLines)), rows: cells },
    });
    rows.fill(undefined, region.first, region.last + 1);
    for (let index = region.first; index <= region.last; index++) seedIndices.delete(index);
  }
  const parts: (Block | Line[])[] = [];
  let consumedCount = 0;
  for (const { first, last, block } of tables.sort((a, b) => a.first - b.first)) {
    parts.push(lines.slice(consumedCount, first), block);
    consumedCount = last + 1;
  }
  return [...parts, lines.slice(consumedCount)];
}

/** Returns false for a caption, a note, a list item and an entry of a table of contents. */
function isRowCandidate({ line, fragments }: TextRow): boolean {
  const marker = fragments[0]!.text;
  if (captionPattern.test(marker) || notePattern.test(marker)) return false;
  if (dotLeaderPattern.test(line.text))
    return fragments.slice(1).filter(isValue).length > 1 || (fragments.length > 1 && /\d[.,]\d+\W*$/.test(line.text));
  if (fragments.length !== 2 || /^\d$/.test(marker)) return true;
  return (
    !listMarkerPattern.test(marker) &&
    !bulletPattern.test(line.text) &&
    !startsWithSuperscript(line) &&
    !(marker.length === 1 && fragments[0]!.size < 0.85 * line.size)
  );
}

function isSpanningFragment(fragment: Line, columns: Interval[]): boolean {
  const [first, last] = findColumnRange(columns, fragment);
  if (first >= last) return false;
  const [, ...otherParts] = splitAtColumns(fragment, columns);
  const startsCell = (part: Line): boolean =>
    isValue(part) || columns.some((column) => Math.abs(column.x0 - part.x0) < 1);
  return !otherParts.length || !otherParts.every(startsCell);
}

/**
 * Extends `region` downward (`step` 1) or upward (-1) over the rows that fit its columns. A line with one fragment is
 * included if a row follows it, or if it is the wrapped end of the last row.
 */
function extendRegion(region: Region, rows: AvailableRows, rules: Box[], step: 1 | -1): void {
  const edge = step > 0 ? 'last' : 'first';
  let columns = [...region.columns];
  let pendingLineCount = 0;
  let needsFullRow = false;
  let rowSpacing = 0;
  for (let index = region[edge] + step; rows[index]; index += step) {
    const row = rows[index]!;
    const { line, fragments } = row;
    const [above, below] = step > 0 ? [rows[index - 1]!.line, line] : [line, rows[index + 1]!.line];
    const spacing = (below.baseline - above.baseline) / Math.max(line.size, region.size);
    const isWide = columns.length > 2;
    if (spacing > (isWide ? 4.2 : 3) || line.size > 1.2 * region.size || !isRowCandidate(row)) break;
    const spanCount = fragments.filter((fragment) => isSpanningFragment(fragment, columns)).length;
    if (fragments.length > 1) {
      const isFull = fragments.length > columns.length / 2;
      if (spanCount > (fragments.length - 1) / 3) break;
      if ((needsFullRow || spacing > 3) && !isFull) {
        if (++pendingLineCount > maxPendingLines) break;
        continue;
      }
      const newColumnCount = fragments
        .map((fragment) => findColumnRange(columns, fragment))
        .filter(([first, last]) => first > last).length;
      if (spacing > 3 && newColumnCount > fragments.length / 2) break;
      for (const fragment of fragments) addToColumns(columns, fragment);
      // A centered header and the short left-aligned cells below it look like two columns.
      const regionRows = newColumnCount
        ? rows.slice(Math.min(index, region.first), Math.max(index, region.last) + 1)
        : [];
      if (newColumnCount && regionRows.length < maxRowsForColumnUpdate) columns = inferColumns(regionRows as TextRow[]);
      if (columns.length < 2) break;
      if (isFull) rowSpacing = spacing;
    } else {
      const isAdjacent = spacing < 1.6;
      const isIndented = line.x0 > columns[0]!.x1;
      if (spanCount) {
        // A section label may be wider than the first column.
        const isLabel =
          isWide && getWidth(line) < 0.7 * (columns.at(-1)!.x1 - columns[0]!.x0) && !/[.!?]$/.test(line.text);
        if (!isLabel || needsFullRow) break;
      } else if (isAdjacent) addToColumns(columns, line);
      const isWrapped = isAdjacent && !spanCount && (isIndented || lowercaseStartPattern.test(line.text));
      if (
        !isWrapped &&
        (++pendingLineCount > maxPendingLines || (!isWide && (!isAdjacent || getWidth(line) > 25 * line.size)))
      )
        break;
      needsFullRow ||= spanCount > 0 || !isAdjacent;
      const endsLastRow =
        step > 0 &&
        index === region.last + 1 &&
        isAdjacent &&
        !spanCount &&
        !findRulesBetween(rules, above, below).length &&
        (isWrapped ||
          spacing < 0.7 * rowSpacing ||
          isFullWidth(findRulesBetween(rules, line, rows[index + 1]?.line), columns));
      if (!endsLastRow) continue;
    }
    region[edge] = index;
    region.columns = columns;
    columns = [...columns];
    pendingLineCount = 0;
    needsFullRow = false;
  }
}

/** Extends `region` upward over header lines, whose cells may span columns, as far as the top rule. */
function extendOverHeader(region: Region, rows: AvailableRows, rules: Box[]): void {
  const { columns, size } = region;
  const [labelColumn] = columns as [Interval];
  const tableCenter = (labelColumn.x0 + columns.at(-1)!.x1) / 2;
  for (let index = region.first - 1, limit = index - 8; index > limit && rows[index]; index--) {
    const row = rows[index]!;
    const { line, fragments } = row;
    const below = rows[index + 1]!.line;
    const rulesBelow = findRulesBetween(rules, line, below);
    const hasRuleAbove = isFullWidth(findRulesBetween(rules, rows[index - 1]?.line, line), columns);
    const spacing = (below.baseline - line.baseline) / size;
    if (spacing > (rulesBelow.length ? 3.5 : 2.2) || line.size > 1.2 * size || !isRowCandidate(row)) break;
    const startsInLabelColumn = line.x0 < labelColumn.x1;
    if (startsInLabelColumn && isSpanningFragment(fragments[0]!, columns)) break;
    if (fragments.length > 1) {
      region.first = index;
    } else if (isFullWidth(rulesBelow, columns)) {
      if (!hasRuleAbove || startsInLabelColumn) break;
      region.first = index;
    } else if (startsInLabelColumn) {
      if (hasRuleAbove) region.first = index;
    } else {
      const isTitle =
        !rulesBelow.length &&
        !hasRuleAbove &&
        (Math.abs(getCenterX(line) - tableCenter) < size ||
          sentenceEndPattern.test(line.text) ||
          getWidth(line) > 25 * size);
      if (isTitle) break;
      region.first = index;
    }
  }
}
