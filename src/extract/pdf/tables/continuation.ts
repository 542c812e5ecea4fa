import { computeBoundingBox, computeFraction } from '../geometry.ts';
import { type Block, Style } from '../model.ts';
import { lowercaseStartPattern, sentenceEndPattern } from '../patterns.ts';
import { type Cell, type Interval, isNumber, isValue, hasOverlap } from './cells.ts';

const getRowText = (row: Cell[]): string => row.map((cell) => cell.map((line) => line.text).join(' ')).join('\t');
const isBold = (row: Cell[]): boolean => row.flat().every((line) => line.style & Style.bold);
const hasNumber = (row: Cell[]): boolean => row.flat().some(isNumber);

/**
 * Links each table that starts one of `pages` to the table that ends the previous page, if it continues that table, and
 * removes its repeated header rows. The remainder of a row that the page break split moves to the row's first part.
 */
export function linkContinuedTables(pages: Block[][]): void {
  const isContent = (block: Block): boolean => block.lines.length > 0 && block.kind !== 'footnote';
  let firstPart: Block | undefined;
  for (const [index, blocks] of pages.entries()) {
    const previous = pages[index - 1]?.findLast(isContent);
    const table = blocks.find(isContent);
    if (!previous?.rows || !table?.rows) continue;
    if (!previous.previousPart) firstPart = previous;
    const { rows } = table;
    const firstRows = firstPart!.rows!;
    if (rows[0]!.length !== firstRows[0]!.length || table.rotation !== previous.rotation) continue;
    const headerRowCount = rows.findIndex(
      (row, rowIndex) => !firstRows[rowIndex] || getRowText(row) !== getRowText(firstRows[rowIndex]),
    );
    if (headerRowCount < 0) continue;
    const lastRow = previous.rows.at(-1)!;
    const isRowSplit = isRowRemainder(rows[headerRowCount]!, previous.rows);
    const hasOwnHeader =
      (isBold(rows[0]!) && !isBold(lastRow)) ||
      (!isRowSplit && !hasNumber(rows[0]!) && rows.slice(1, 2).some(hasNumber) && hasNumber(lastRow));
    if (!headerRowCount && (hasOwnHeader || !hasAlignedColumns(previous.rows, rows))) continue;
    table.previousPart = previous;
    table.rows = rows.slice(headerRowCount);
    if (!isRowSplit) continue;
    for (const [column, cell] of table.rows.shift()!.entries()) lastRow[column]!.push(...cell);
    if (table.rows.length === 0) blocks.splice(blocks.indexOf(table), 1);
  }
}

/**
 * Returns whether `row` is the remainder of the last of `previousRows`: each of its cells with text continues a sentence,
 * or else is below a wrapped cell while `row` lacks the label that every previous row has.
 */
function isRowRemainder(row: Cell[], previousRows: Cell[][]): boolean {
  const lastRow = previousRows.at(-1)!;
  const columns = [...row.keys()].filter((column) => row[column]!.length > 0);
  const isSpanning = (cells: Cell[], column: number): boolean =>
    cells.indexOf(cells[column]!) !== cells.lastIndexOf(cells[column]!);
  const canContinue = (column: number): boolean => {
    const lastLine = lastRow[column]!.at(-1);
    return !!lastLine && !isValue(lastLine) && !isSpanning(row, column) && !isSpanning(lastRow, column);
  };
  const continuesSentence = (column: number): boolean =>
    lowercaseStartPattern.test(row[column]![0]!.text) &&
    !lowercaseStartPattern.test(lastRow[column]![0]!.text) &&
    !sentenceEndPattern.test(lastRow[column]!.at(-1)!.text);
  if (columns.length === 0 || !columns.every(canContinue)) return false;
  if (columns.every(continuesSentence)) return true;
  const isLabelMissing =
    row[0]!.length === 0 &&
    previousRows.every(([label], index) => label!.length > 0 && label !== previousRows[index - 1]?.[0]);
  const isSparse = columns.length <= row.length - 2;
  return (
    isLabelMissing && (previousRows.length > 2 || isSparse) && columns.every((column) => lastRow[column]!.length > 1)
  );
}

function hasAlignedColumns(rows: Cell[][], otherRows: Cell[][]): boolean {
  const getExtent = (table: Cell[][], column: number): Interval =>
    computeBoundingBox(table.flatMap((row) => row[column]!));
  return (
    computeFraction([...rows[0]!.keys()], (column) =>
      hasOverlap(getExtent(rows, column), getExtent(otherRows, column)),
    ) > 0.8
  );
}
