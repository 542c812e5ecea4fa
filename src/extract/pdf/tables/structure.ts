import { computeFraction } from '../geometry.ts';
import { createLine } from '../lines.ts';
import { type Box, type Line, Style } from '../model.ts';
import { type Cell, type Interval, isNumber, isValue, isYear, removeEmptyColumns, type TextRow } from './cells.ts';
import { findColumnIndex, inferColumns, splitAtColumns } from './columns.ts';
import { buildHeaderRows } from './header.ts';
import { groupIntoRows, type TableLine } from './rows.ts';
import { findRulesBetween, isFullWidth } from './rules.ts';

const maxHeaderLines = 8;

/** Arranges `rows` into cells by their alignment and by the horizontal `rules` between them. */
export function inferStructure(rows: TextRow[], rules: Box[]): Cell[][] {
  const initialColumns = inferColumns(rows);
  if (initialColumns.length < 2) return [];
  const hasRuleAbove = rows.map(
    ({ line }, index) => index > 0 && isFullWidth(findRulesBetween(rules, rows[index - 1]!.line, line), initialColumns),
  );
  const headerLineCount = countHeaderLines(rows, initialColumns, hasRuleAbove);
  const headerRows = rows.slice(0, headerLineCount);
  const bodyRows = rows.slice(headerLineCount);
  // The other header lines may have spanning cells, which would distort the columns.
  const widestHeaderRow = headerRows
    .toReversed()
    .sort((a, b) => b.fragments.length - a.fragments.length)
    .slice(0, 1);
  const columns = headerLineCount > 1 ? inferColumns([...widestHeaderRow, ...bodyRows]) : initialColumns;
  const lines = bodyRows.map((row, index) => createTableLine(row, columns, hasRuleAbove[headerLineCount + index]!));
  return removeEmptyColumns([...buildHeaderRows(headerRows, columns, rules), ...groupIntoRows(lines, columns)]);
}

function createTableLine({ line, fragments }: TextRow, columns: Interval[], hasRuleAbove: boolean): TableLine {
  const cells = columns.map((): Line | undefined => undefined);
  for (const part of fragments.flatMap((fragment) => splitAtColumns(fragment, columns))) {
    const index = findColumnIndex(columns, part);
    cells[index] = cells[index] ? createLine([...cells[index].runs, ...part.runs]) : part;
  }
  return { baseline: line.baseline, size: line.size, cells, hasRuleAbove };
}

/** Returns the number of header lines: those above the first rule, the first row of numbers or the end of bold text. */
function countHeaderLines(rows: TextRow[], columns: Interval[], hasRuleAbove: boolean[]): number {
  const hasLabel = ({ fragments }: TextRow): boolean => findColumnIndex(columns, fragments[0]!) === 0;
  const isDataRow = (row: TextRow): boolean => {
    const values = row.fragments.slice(1);
    return (
      hasLabel(row) &&
      computeFraction(values, isValue) >= 0.5 &&
      values.some(isNumber) &&
      !values.filter(isNumber).every(isYear)
    );
  };
  const topRows = rows.slice(0, maxHeaderLines + 1);
  const dataIndex = topRows.findIndex(isDataRow);
  const ruleIndex = hasRuleAbove.findIndex(
    (hasRule, index) => hasRule && rows.slice(0, index).some((row) => row.fragments.length > columns.length / 2),
  );
  const isRuleNearTop = ruleIndex > 0 && ruleIndex <= Math.min(maxHeaderLines, rows.length * 0.7);
  if (isRuleNearTop && topRows.slice(0, ruleIndex).filter(isDataRow).length < 2) return ruleIndex;
  if (dataIndex === 0) return 0;
  if (dataIndex > 0) {
    const count = topRows.slice(0, dataIndex).findLastIndex((row) => row.fragments.length > 1 || !hasLabel(row)) + 1;
    const labeledCount = topRows.slice(0, count).filter((row) => hasLabel(row) && row.fragments.length > 1).length;
    if (
      labeledCount < 3 &&
      !topRows
        .slice(1, count)
        .some(
          (row) => hasLabel(row) && row.fragments.slice(1).some((fragment) => isValue(fragment) && !isYear(fragment)),
        )
    )
      return count;
  }
  const plainIndex = topRows.findIndex(({ line }) => !(line.style & Style.bold));
  if (plainIndex > 0) return topRows.slice(0, plainIndex).findLastIndex((row) => row.fragments.length > 1) + 1;
  // Without other evidence, only lines above the first labeled line are merged into the header.
  const labelIndex = topRows.findIndex(hasLabel);
  return labelIndex > 1 || (labelIndex === 1 && rows[0]!.fragments.length < columns.length - 1) ? labelIndex + 1 : 0;
}
