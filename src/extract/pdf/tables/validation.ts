// Rejects text that is aligned in columns but is not a table.
import { computeFraction } from '../geometry.ts';
import { type Line, Style } from '../model.ts';
import { type Cell, getCenterX, type Interval, isNumber, isValue, type TextRow } from './cells.ts';
import { findColumnIndex } from './columns.ts';

/**
 * Returns whether `rows` are a table rather than code, a formula, a definition list or justified text. `isRuled` is
 * whether they have a rule above and below.
 */
export function isTabular(rows: TextRow[], columns: Interval[], isRuled: boolean): boolean {
  const splitRows = rows.filter((row) => row.fragments.length > 1);
  const hasUniformCellCount = splitRows.every((row) => row.fragments.length === columns.length);
  if (columns.length < 2 || splitRows.length < ((columns.length > 2 || isRuled) && hasUniformCellCount ? 2 : 3))
    return false;
  if (computeFraction(rows, isCode) > 0.7 || computeFraction(rows, ({ line }) => line.style & Style.math) > 0.6)
    return false;
  if (!hasAlignedCells(splitRows, columns)) return false;
  if (isRuled && splitRows.length > 2) return true;
  // A definition list (two columns, one with long text) is more readable as paragraphs.
  const hasLongText = ({ fragments }: TextRow): boolean =>
    fragments.some((fragment) => fragment.text.length > 55) && !isValue(fragments.at(-1)!);
  if (columns.length === 2 && computeFraction(splitRows, hasLongText) > 0.5) return false;
  if (computeFraction(rows, (row) => row.fragments.length > columns.length / 2) >= 0.4) return true;
  // A sparse table has a header over all columns, and a label in most rows.
  return (
    splitRows.slice(0, 3).some((row) => row.fragments.length >= columns.length - 1) &&
    splitRows.filter(({ line }) => line.x0 < columns[0]!.x1).length >= Math.max(3, splitRows.length / 3)
  );
}

function isCode({ line, fragments }: TextRow): boolean {
  const comment = fragments.at(-1)!;
  return !!(line.style & Style.mono) || (!!(line.runs[0]!.style & Style.mono) && /^(?:#|\/[/*])/.test(comment.text));
}

/**
 * Returns whether most fragments share an edge or their center with a neighbor in their column. The gaps of justified
 * text overlap only by chance, so its words do not, except at the margins.
 */
function hasAlignedCells(rows: TextRow[], columns: Interval[]): boolean {
  const fragmentsByColumn = Map.groupBy(
    rows.flatMap((row) => row.fragments.slice(1)),
    (fragment) => findColumnIndex(columns, fragment),
  );
  const isAlignedFlags = [...fragmentsByColumn].flatMap(([column, fragments]) => {
    const isAligned = (a: Line, b: Line | undefined): boolean => {
      if (!b) return false;
      const hasValue = isValue(a) || isValue(b);
      const maxOffset = (hasValue ? 1 : 0.2) * a.size;
      const isRightAligned =
        Math.abs(a.x1 - b.x1) < maxOffset && (hasValue || column < columns.length - 1 || columns.length === 2);
      return isRightAligned || Math.abs(a.x0 - b.x0) < maxOffset || Math.abs(getCenterX(a) - getCenterX(b)) < maxOffset;
    };
    return fragments.map(
      (fragment, index) => isAligned(fragment, fragments[index - 1]) || isAligned(fragment, fragments[index + 1]),
    );
  });
  return computeFraction(isAlignedFlags, Boolean) >= 0.5;
}

/** Returns whether a column at the edge of sparse `rows` has the tick labels of a chart: numbers that fall in equal steps. */
export function isChart(rows: Cell[][]): boolean {
  const filledFraction = computeFraction(rows.flat(), (cell) => cell.length);
  // The value labels of a bar chart are scattered numbers without row labels.
  const hasOneCell = (row: Cell[]): boolean => row.filter((cell) => cell.length).length === 1;
  if (computeFraction(rows, (row) => hasOneCell(row) && row.flat().every(isNumber)) > 0.5) return true;
  if (rows[0]!.length > 2 && filledFraction > 0.85) return false;
  return [0, -1].some((column) => {
    const labels = rows.flatMap((row) => row.at(column)!).slice(0, 4);
    if (labels.length < 3 || !labels.every(isNumber)) return false;
    const values = labels.map(({ text }) => Number(text.replace(/^[–−]/, '-').replaceAll(/[^\d.-]/g, '')));
    const step = values[0]! - values[1]!;
    const hasRowLabels = column < 0 && rows.every((row) => row[0]!.length && !row[0]!.every(isNumber));
    return (
      !hasRowLabels &&
      step > 0 &&
      values.every((value, index) => Math.abs(values[0]! - index * step - value) < step / 100)
    );
  });
}
