import { documentLimits } from '../document-limits.ts';
import { Node } from '../html/tree.ts';
import type { Archive } from './archive.ts';
import type { Batch } from './batches.ts';
import { buildElement, splitLines } from './blocks.ts';
import { UnreadableFileError } from './xml.ts';

export interface Cell {
  text: string;
  href?: string;
}

/** The visible cells of a sheet that are not empty, by row index and then by column index. */
export type SheetRows = Map<number, Map<number, Cell>>;

/** The number of columns in a sheet of Excel or LibreOffice. */
export const maxColumnCount = 16_384;
/** A cell takes about 1 KB while it is converted, so a table is converted in batches of this many. */
const cellsPerBatch = 5000;

/** Converts the sheets of one workbook, within `documentLimits.cells`. */
export class WorkbookBuilder {
  readonly #sheets: Iterable<Batch>[] = [];
  readonly #archive: Archive;
  #storedCellCount = 0;
  #tableCellCount = 0;

  constructor(archive: Archive) {
    this.#archive = archive;
  }

  /** Counts a cell, or a position that is visited for a merged or repeated range. */
  countCell(): void {
    assertCellCount(++this.#storedCellCount);
  }

  setCell(rows: SheetRows, rowIndex: number, columnIndex: number, cell: Cell): void {
    this.countCell();
    // A short value is already paid for by its XML.
    this.#archive.consumeBudget(Math.max(0, cell.text.length + (cell.href?.length ?? 0) - 30));
    rows.getOrInsertComputed(rowIndex, () => new Map()).set(columnIndex, cell);
  }

  /** Adds a heading and a table, without empty rows and columns. Leading rows with only a first cell are captions. */
  addSheet(name: string, rows: SheetRows, trailingBlocks: Node[] = []): void {
    if (rows.size === 0 && trailingBlocks.length === 0) return;
    const sortedRows = [...rows].sort(([a], [b]) => a - b).map(([, cells]) => cells);
    const columnIndices = [...new Set(sortedRows.flatMap((cells) => [...cells.keys()]))].sort((a, b) => a - b);
    this.#tableCellCount += sortedRows.length * columnIndices.length;
    assertCellCount(this.#tableCellCount);
    this.#sheets.push(generateSheetBatches(name, sortedRows, columnIndices, trailingBlocks));
  }

  *generateBatches(): Generator<Batch> {
    for (const batches of this.#sheets) yield* batches;
  }
}

function* generateSheetBatches(
  name: string,
  rows: Map<number, Cell>[],
  columnIndices: number[],
  trailingBlocks: Node[],
): Generator<Batch> {
  const firstColumnIndex = columnIndices[0]!;
  const headerIndex = rows.findIndex((cells) => cells.size > 1 || !cells.has(firstColumnIndex));
  const isSingleCell = rows.length === 1 && columnIndices.length === 1;
  const captionRows = rows.splice(0, isSingleCell ? 1 : Math.max(0, headerIndex));
  yield {
    blocks: [buildElement('h2', [name]), ...captionRows.map((cells) => convertCell('p', cells.get(firstColumnIndex)))],
  };
  const rowsPerBatch = Math.ceil(cellsPerBatch / columnIndices.length);
  for (let start = 0; start < rows.length; start += rowsPerBatch) {
    const batchRows = rows.slice(start, start + rowsPerBatch);
    yield {
      rows: batchRows.map((cells) => columnIndices.map((index) => convertCell('td', cells.get(index)))),
      continuesTable: start > 0,
    };
  }
  yield { blocks: trailingBlocks };
}

function convertCell(tag: string, cell: Cell | undefined): Node {
  if (!cell) return new Node(tag);
  const lines = splitLines(cell.text.replaceAll(/\n{2,}/g, '\n'));
  return buildElement(tag, cell.href ? [buildElement('a', lines, { href: cell.href })] : lines);
}

function assertCellCount(cellCount: number): void {
  if (cellCount > documentLimits.cells)
    throw new UnreadableFileError(`is too large: the limit is ${documentLimits.cells.toLocaleString('en')} cells`);
}
