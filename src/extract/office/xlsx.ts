import type { Node } from '../html/tree.ts';
import { findTarget, getTarget, type Part } from './archive.ts';
import type { Batch } from './batches.ts';
import { buildElement } from './blocks.ts';
import { builtInFormats, formatNumber } from './cell-format.ts';
import { convertGraphic } from './graphics.ts';
import { maxColumnCount, type SheetRows, WorkbookBuilder } from './sheet.ts';
import { findChild, findElements, getChildren, getText, isTrue, parseCount } from './xml.ts';

/** The serial number of 1970-01-01 in the 1900 date system. */
const unixEpochSerial = 25_569;

/** Converts a workbook to a heading and a table for each visible sheet. */
export function convertXlsx(workbook: Part): Iterable<Batch> {
  const builder = new WorkbookBuilder(workbook.archive);
  const readCellText = createCellReader(workbook);
  for (const { attrs } of getChildren(findChild(workbook.root, 'sheets'), 'sheet')) {
    if (attrs.state === 'hidden' || attrs.state === 'veryHidden') continue;
    const path = getTarget(workbook, attrs[':id']);
    const rows: SheetRows = new Map();
    const hiddenColumns = new Uint8Array(maxColumnCount);
    let rowIndex = -1;
    const root = workbook.archive.readXml(path, (element) => {
      const {
        tag,
        attrs: { r, hidden, min, max },
      } = element;
      if (tag === 'col' && isTrue(hidden)) hiddenColumns.fill(1, parseCount(min, 1) - 1, parseCount(max, 0));
      if (tag !== 'row') return false;
      rowIndex = parseCount(r, rowIndex + 2) - 1;
      let columnIndex = -1;
      for (const cell of isTrue(hidden) ? [] : getChildren(element, 'c')) {
        columnIndex = parseReference(cell.attrs.r)?.columnIndex ?? columnIndex + 1;
        const text = hiddenColumns[columnIndex] ? '' : readCellText(cell);
        if (text.trim()) builder.setCell(rows, rowIndex, columnIndex, { text });
      }
      return true;
    });
    const sheet: Part = { archive: workbook.archive, root, relationships: workbook.archive.readRelationships(path) };
    applyRanges(sheet, rows, builder);
    builder.addSheet(attrs.name ?? '', rows, convertDrawing(sheet));
  }
  return builder.generateBatches();
}

/** Parses the first cell of an A1 reference to zero-based indices. */
function parseReference(reference = ''): { rowIndex: number; columnIndex: number } | undefined {
  const [, letters, digits] = /^([A-Z]{1,3})(\d+)/.exec(reference) ?? [];
  if (!letters) return undefined;
  const columnNumber = letters.split('').reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
  return { rowIndex: Number(digits) - 1, columnIndex: columnNumber - 1 };
}

/** Adds the hyperlinks to `rows`, and repeats a vertically merged value in each row that has other values. */
function applyRanges({ root, relationships }: Part, rows: SheetRows, builder: WorkbookBuilder): void {
  for (const { tag, attrs } of findElements(root, 'hyperlink', 'mergeCell')) {
    const [start, end] = (attrs.ref ?? '').split(':').map((reference) => parseReference(reference));
    const cell = start && rows.get(start.rowIndex)?.get(start.columnIndex);
    if (!cell) continue;
    if (tag === 'hyperlink') {
      builder.setCell(rows, start.rowIndex, start.columnIndex, { ...cell, href: relationships.get(attrs.id)?.target });
      continue;
    }
    for (let rowIndex = start.rowIndex + 1; rowIndex <= (end?.rowIndex ?? 0); rowIndex++) {
      if (rows.has(rowIndex)) builder.setCell(rows, rowIndex, start.columnIndex, cell);
      else builder.countCell();
    }
  }
}

/** Converts the text boxes of a sheet. A chart only repeats cells, so it is converted only on a chart sheet. */
function convertDrawing({ archive, root, relationships }: Part): Node[] {
  const path = findTarget(relationships, 'drawing');
  if (path === undefined || !archive.hasEntry(path)) return [];
  const drawing = archive.readPart(path);
  return findElements(drawing.root, 'p', 'chart', 'Fallback').flatMap((node) => {
    if (node.tag === 'p') return buildElement('p', findElements(node, 't').map(getText));
    return node.tag === 'chart' && root.tag === 'chartsheet' ? convertGraphic(node, drawing) : [];
  });
}

/** Reads a shared or inline string, without its phonetic reading (`rPh`). */
function readString(element: Node | undefined): string {
  const text = findElements(element, 't', 'rPh').map((node) => (node.tag === 't' ? getText(node) : ''));
  return text
    .join('')
    .replaceAll(/_x([\dA-F]{4})_/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** Returns a function that returns the displayed text of a `c` element. */
function createCellReader({ archive, root, relationships }: Part): (cell: Node) => string {
  const sharedStrings: string[] = [];
  const stringsPath = findTarget(relationships, 'sharedStrings');
  if (stringsPath !== undefined && archive.hasEntry(stringsPath))
    archive.readXml(stringsPath, (element) => element.tag === 'si' && sharedStrings.push(readString(element)) > 0);
  const styles = archive.readOptionalXml(findTarget(relationships, 'styles'));
  const customFormats = new Map(
    getChildren(findChild(styles, 'numFmts'), 'numFmt').map(({ attrs }) => [
      attrs.numFmtId,
      attrs.formatCode?.slice(0, 255),
    ]),
  );
  const formatCodes = getChildren(findChild(styles, 'cellXfs'), 'xf').map(
    ({ attrs: { numFmtId } }) => customFormats.get(numFmtId) ?? builtInFormats[parseCount(numFmtId, 0)],
  );
  const uses1904Dates = isTrue(findChild(root, 'workbookPr')?.attrs.date1904);
  return (cell) => {
    const { t: type = 'n', s: styleIndex } = cell.attrs;
    if (type === 'inlineStr') return readString(findChild(cell, 'is'));
    const value = getText(findChild(cell, 'v'));
    const formatCode = formatCodes[parseCount(styleIndex, 0)];
    if (value === '') {
      // A library that writes formulas does not calculate them. An empty string is a calculated result.
      const formula = type === 'str' ? '' : getText(findChild(cell, 'f'));
      return formula && `=${formula}`;
    }
    if (type === 's') return sharedStrings[Number(value)] ?? '';
    if (type === 'b') return isTrue(value) ? 'TRUE' : 'FALSE';
    if (type === 'd') {
      const serial = Date.parse(/T[\d:.]+$/.test(value) ? `${value}Z` : value) / 86_400_000 + unixEpochSerial;
      return formatCode && Number.isFinite(serial) ? formatNumber(serial, formatCode) : value;
    }
    return type === 'n' && Number.isFinite(Number(value))
      ? formatNumber(Number(value), formatCode, uses1904Dates)
      : value;
  };
}
