import { findClosest, type Node } from '../html/tree.ts';
import type { Archive } from './archive.ts';
import type { Batch } from './batches.ts';
import { expandWhitespace, findStyleProperty, OdfStyles } from './odf-styles.ts';
import { type Cell, maxColumnCount, type SheetRows, WorkbookBuilder } from './sheet.ts';
import { findElement, getChildren, parseCount } from './xml.ts';

const isVisible = ({ attrs }: Node): boolean => (attrs.visibility ?? 'visible') === 'visible';
const readText = (node: Node): string => expandWhitespace(node) ?? node.text + node.children.map(readText).join('');

/** Converts an OpenDocument spreadsheet to a heading and a table for each visible sheet. It stores the displayed text. */
export function convertOds(archive: Archive): Iterable<Batch> {
  const builder = new WorkbookBuilder(archive);
  const styles = new OdfStyles();
  let sheet = new SheetReader(builder);
  const isSheetVisible = (table: Node): boolean =>
    findStyleProperty(styles.getChain('table', table.attrs['style-name']), 'table-properties', 'display') !== 'false';
  archive.readXml('content.xml', (element) => {
    const { tag } = element;
    if (tag === 'automatic-styles') styles.addStyles(element);
    else if (tag === 'table-column') sheet.addColumn(element);
    else if (tag === 'table-row') {
      if (isSheetVisible(findClosest(element, (ancestor) => ancestor.tag === 'table') ?? element))
        sheet.addRow(element);
    } else if (tag === 'table') {
      // Other tables are caches of linked files.
      if (element.parent?.tag === 'spreadsheet') builder.addSheet(element.attrs.name ?? '', sheet.rows);
      sheet = new SheetReader(builder);
    } else return false;
    return true;
  });
  return builder.generateBatches();
}

class SheetReader {
  readonly rows: SheetRows = new Map();
  readonly #builder: WorkbookBuilder;
  readonly #hiddenColumns = new Uint8Array(maxColumnCount);
  /** By column index: the last value that spans rows, and the index of the row after it. */
  readonly #mergedCells = new Map<number, { cell: Cell; endRowIndex: number }>();
  #columnCount = 0;
  #rowCount = 0;

  constructor(builder: WorkbookBuilder) {
    this.#builder = builder;
  }

  addColumn(column: Node): void {
    const start = this.#columnCount;
    this.#columnCount += parseCount(column.attrs['number-columns-repeated'], 1);
    if (!isVisible(column)) this.#hiddenColumns.fill(1, start, this.#columnCount);
  }

  addRow(row: Node): void {
    const firstRowIndex = this.#rowCount;
    this.#rowCount += parseCount(row.attrs['number-rows-repeated'], 1);
    if (!isVisible(row)) return;
    const cells: [columnIndex: number, Cell][] = [];
    let hasOwnValue = false;
    let nextColumnIndex = 0;
    for (const element of row.children.filter(({ tag }) => tag.endsWith('table-cell'))) {
      const firstColumnIndex = nextColumnIndex;
      nextColumnIndex = Math.min(
        firstColumnIndex + parseCount(element.attrs['number-columns-repeated'], 1),
        maxColumnCount,
      );
      const ownCell = element.tag === 'table-cell' ? readCell(element) : undefined;
      if (!ownCell && element.tag === 'table-cell') continue;
      hasOwnValue ||= !!ownCell;
      const rowSpan = parseCount(element.attrs['number-rows-spanned'], 1);
      if (ownCell && rowSpan > 1)
        this.#mergedCells.set(firstColumnIndex, { cell: ownCell, endRowIndex: firstRowIndex + rowSpan });
      for (let columnIndex = firstColumnIndex; columnIndex < nextColumnIndex; columnIndex++) {
        const merged = this.#mergedCells.get(columnIndex);
        const cell = ownCell ?? (merged && merged.endRowIndex > firstRowIndex ? merged.cell : undefined);
        if (cell && !this.#hiddenColumns[columnIndex]) cells.push([columnIndex, cell]);
        else this.#builder.countCell();
      }
    }
    if (!hasOwnValue || cells.length === 0) return;
    for (let rowIndex = firstRowIndex; rowIndex < this.#rowCount; rowIndex++)
      for (const [columnIndex, cell] of cells) this.#builder.setCell(this.rows, rowIndex, columnIndex, cell);
  }
}

/** Returns undefined for an empty cell. Libraries may write a value without its displayed text. */
function readCell(element: Node): Cell | undefined {
  const { attrs } = element;
  const paragraphs = getChildren(element, 'p');
  const value =
    attrs['string-value'] ?? attrs.value ?? attrs['date-value'] ?? attrs['time-value'] ?? attrs['boolean-value'];
  const text = paragraphs.length > 0 ? paragraphs.map(readText).join('\n') : value;
  return text?.trim() ? { text, href: findElement(paragraphs[0], 'a')?.attrs.href } : undefined;
}
