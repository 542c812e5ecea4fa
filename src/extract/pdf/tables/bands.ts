// Divides the cells of a ruled grid where the text is aligned in rows or columns that have no rule between them.
import { computeBoundingBox, computeFraction, getWidth, splitBefore } from '../geometry.ts';
import type { Line } from '../model.ts';
import { lowercaseStartPattern } from '../patterns.ts';
import { type Cell, createCell, createTextRow, type Interval, isNumber, isValue } from './cells.ts';
import { findColumnIndex, findColumnRange, inferColumns, splitAtColumns } from './columns.ts';
import { buildHeaderRows } from './header.ts';
import { groupIntoRows, type TableLine } from './rows.ts';

const isColumnSpan = (band: Cell[], column: number): boolean =>
  band[column] === band[column - 1] || band[column] === band[column + 1];

/** Splits each ruled column of `bands` in which most lines have several aligned values. */
export function splitRuledColumns(bands: Cell[][]): Cell[][] {
  const subcolumnsByColumn = bands[0]!.map((_, column) => {
    const cells = new Set(bands.filter((band) => !isColumnSpan(band, column)).map((band) => band[column]!));
    const rows = [...cells].flat().map(createTextRow);
    const valueRows = rows.filter(
      ({ fragments }) =>
        fragments.length > 1 &&
        fragments.slice(1).every(isValue) &&
        !/^\(\d\)$/.test(fragments[1]!.text) &&
        /[\p{L}\d]/u.test(fragments[0]!.text),
    );
    const subcolumns = valueRows.length >= Math.max(3, rows.length / 2) ? inferColumns(valueRows) : [];
    return subcolumns.length > 1 ? subcolumns : undefined;
  });
  if (!subcolumnsByColumn.some(Boolean)) return bands;
  const partsByCell = new Map<Cell, Cell[][]>();
  return bands.flatMap((band, bandIndex) => {
    const levelsByColumn = band.map((cell, column): Cell[][] => {
      const subcolumns = subcolumnsByColumn[column];
      if (!subcolumns) return [[cell]];
      if (isColumnSpan(band, column)) return [subcolumns.map(() => cell)];
      return partsByCell.getOrInsertComputed(cell, () => splitCell(cell, subcolumns, bandIndex < 2));
    });
    const levelCount = Math.max(...levelsByColumn.map((levels) => levels.length));
    return Array.from({ length: levelCount }, (_, level) =>
      levelsByColumn.flatMap((levels) => levels[level] ?? levels.at(-1)!),
    );
  });
}

/** Returns the parts of `cell` by row and by subcolumn. Only a header cell has several rows. */
function splitCell(cell: Cell, subcolumns: Interval[], canBeHeader: boolean): Cell[][] {
  const rows = cell.map(createTextRow);
  const fragments = rows.flatMap((row) => row.fragments).flatMap((fragment) => splitAtColumns(fragment, subcolumns));
  if (canBeHeader && cell.length && computeFraction(fragments, isValue) < 0.5) {
    const firstSplitIndex = rows.findIndex((row) => row.fragments.length > 1);
    if (firstSplitIndex < 0) return [subcolumns.map(() => cell)];
    const spanningCell = cell.slice(0, firstSplitIndex);
    const headerRows = buildHeaderRows(rows.slice(firstSplitIndex), subcolumns, []);
    return spanningCell.length ? [subcolumns.map(() => spanningCell), ...headerRows] : headerRows;
  }
  if (fragments.length === 1) {
    const [first, last] = findColumnRange(subcolumns, fragments[0]!);
    if (first !== last) return [subcolumns.map(() => cell)];
  }
  const fragmentsByColumn = Map.groupBy(fragments, (fragment) => findColumnIndex(subcolumns, fragment));
  return [subcolumns.map((_, column) => createCell(fragmentsByColumn.get(column) ?? []))];
}

/** Splits each of `bands` that contains several rows. Many tables have a rule only below the header or between groups. */
export function splitBands(bands: Cell[][]): Cell[][] {
  const columns = bands[0]!.map((_, column) =>
    computeBoundingBox(bands.flatMap((band) => (isColumnSpan(band, column) ? [] : band[column]!))),
  );
  return bands.flatMap((band, index) => {
    const isRowSpan = (cell: Cell, column: number): boolean =>
      cell === bands[index - 1]?.[column] || cell === bands[index + 1]?.[column];
    const ownCells = band.map((cell, column) => (isRowSpan(cell, column) || cell === band[column - 1] ? [] : cell));
    if (ownCells.filter((cell) => cell.length > 1).length < 2) return [band];
    const lines = alignByBaseline(ownCells);
    const isHeader = index === 0 && bands.length > 1 && lines.length < 6;
    let rows: Cell[][];
    if (hasStackedValues(lines, isHeader) || (!isHeader && hasAlignedLabels(ownCells, lines, bands.length))) {
      rows = groupIntoRows(lines, columns);
    } else {
      const groups = splitBefore(
        lines,
        (line, group) => !!line.cells[0] && line.baseline - group.at(-1)!.baseline > 1.9 * line.size,
      );
      const fullGroups = groups.filter(
        (group) => group[0]!.cells[0] && group[0]!.cells.filter(Boolean).length > band.length / 2,
      );
      if (isHeader || fullGroups.length < 2) return [band];
      rows = groups.map((group) => band.map((_, column) => group.flatMap((line) => line.cells[column] ?? [])));
    }
    return rows.map((row) => row.map((cell, column) => (isRowSpan(band[column]!, column) ? band[column]! : cell)));
  });
}

function alignByBaseline(cells: Cell[]): TableLine[] {
  const entries = cells
    .flatMap((cell, column) => cell.map((line) => ({ line, column })))
    .sort((a, b) => a.line.baseline - b.line.baseline);
  return splitBefore(
    entries,
    ({ line, column }, group) =>
      line.baseline - group[0]!.line.baseline > 0.35 * line.size || group.some((entry) => entry.column === column),
  ).map((group) => {
    const lineCells = cells.map((): Line | undefined => undefined);
    for (const { line, column } of group) lineCells[column] = line;
    return { baseline: group[0]!.line.baseline, size: group[0]!.line.size, cells: lineCells, hasRuleAbove: false };
  });
}

/**
 * Returns whether several `lines` have their own numbers, in two columns or next to a label. A number in parentheses
 * qualifies the one above it.
 */
function hasStackedValues(lines: TableLine[], isHeader: boolean): boolean {
  const isPlainNumber = (cell: Line | undefined): boolean => !!cell && isNumber(cell) && !/^[([]/.test(cell.text);
  const stackedColumns = [...lines[0]!.cells.keys()].filter((column) => {
    const cells = lines.flatMap((line) => line.cells[column] ?? []);
    return cells.filter(isPlainNumber).length >= Math.max(isHeader ? 3 : 2, cells.length / 2);
  });
  if (stackedColumns.length !== 1) return stackedColumns.length > 1;
  const [column] = stackedColumns as [number];
  return lines.every(
    ({ cells }) =>
      !isPlainNumber(cells[column]) ||
      cells.some((cell, index) => index !== column && cell && !lowercaseStartPattern.test(cell.text)),
  );
}

/** Returns whether the first cell of a band is a list of short labels, each with text in another column beside it. */
function hasAlignedLabels([labels, ...others]: Cell[], lines: TableLine[], bandCount: number): boolean {
  if (
    labels!.length < (bandCount > 4 ? 4 : 2) ||
    computeFraction(labels!, (line) => getWidth(line) > 18 * line.size) > 0.5
  )
    return false;
  const hasWrappedCells = bandCount > 2 && labels!.length < 4 && others.some((cell) => cell.length !== labels!.length);
  return (
    !hasWrappedCells &&
    computeFraction(
      lines.filter(({ cells }) => cells[0]),
      ({ cells }) => cells.slice(1).some(Boolean),
    ) > 0.8
  );
}
