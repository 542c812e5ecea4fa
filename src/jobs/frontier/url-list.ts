import { parse } from 'csv-parse/sync';
import { createFailure, type Result } from '../../core/failure.ts';
import { decodeText } from '../../core/text-decoding.ts';

const delimiters = ['\t', ';', ','];
const urlHeaderPattern = /^(?:(?:page|web|full|source)[ _-]?)?(?:url|uri|link|address|page|website|site|href|loc)s?$/i;
const schemePattern = /^[a-z][a-z\d+.-]*:\/\//i;
const hostPattern =
  /^(?:(?:[\p{L}\p{N}-]+\.)+\p{L}[\p{L}\p{N}-]+|localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)/iu;

/** The destination of the link that starts a list item, as in `- [Title](URL): notes`. */
const listLinkPattern = /^[ \t]*[-*+][ \t]+\[(?:\\.|[^\\\n])*?\]\(<?((?:\\[\\()]|[^\s()<>\\]|\([^\s()]*\))+)/gm;

function isUrlLike(cell = ''): boolean {
  return schemePattern.test(cell) || hostPattern.test(cell);
}

/**
 * Returns true for a row that starts with `#`, unless its first cell is a value: `#` alone is the header of a row number
 * column, and `#1001` before a URL is an ID.
 */
function isComment([firstCell = '', ...cells]: string[]): boolean {
  if (!firstCell.startsWith('#')) return false;
  if (firstCell === '#') return cells.length === 0;
  const isValue = /^#\S/.test(firstCell) && !isUrlLike(firstCell.slice(1));
  return !(isValue && cells.some((cell) => isUrlLike(cell.trim().replaceAll('"', ''))));
}

/**
 * Returns true if the text after the first `delimiter` is a label and not part of the URL, as a matrix parameter
 * (`;v=2`), coordinates (`,1,2`) or a list in the query (`?tags=a,b`) would be.
 */
function hasLabelCell(row: string, delimiter: string): boolean {
  const [url = '', cell = ''] = row.split(delimiter, 2);
  if (delimiter === ';') return !/[=/&]/.test(cell);
  return /^"|^\p{L}[\p{L}\d-]*$/u.test(cell) && (!url.includes('?') || !/^\p{Ll}/u.test(cell));
}

/**
 * Parses a URL list: an llms.txt, or one URL per line or a CSV column, with an optional header, blank rows and `#`
 * comments. A row that is not a URL is returned too, so that the job reports it as a failure.
 */
export function parseUrlList(bytes: Buffer, charset?: string): Result<{ urls: string[] }> {
  const text = decodeText(bytes, { charset });
  const linkedUrls = Array.from(text.matchAll(listLinkPattern), (match) => match[1]!.replace(/\\([\\()])/g, '$1'));
  if (linkedUrls.length > 0) return { ok: true, urls: linkedUrls };
  const lines = text
    .split(/\r\n|[\r\n]/)
    .map((line) => line.trim())
    .filter((line) => line && !isComment(line.split(/[\t;,]/)));
  const delimiter = detectDelimiter(lines);
  let rows: string[][];
  try {
    const options = { delimiter, record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true, relax_quotes: true };
    rows = delimiter ? parse(text, { ...options, trim: true }) : lines.map((line) => [line.replace(/^"(.*)"$/, '$1')]);
  } catch (error) {
    return createFailure('invalid_parameter', `The URL list is not valid CSV: ${(error as Error).message}`);
  }
  rows = rows.filter((row) => row.some(Boolean) && !isComment(row));

  const firstUrlIndex = rows.findIndex((row) => row.some(isUrlLike));
  if (firstUrlIndex < 0) return createFailure('invalid_parameter', 'The URL list contains no URL.');
  const header = rows[firstUrlIndex - 1] ?? [];
  const dataRows = rows.slice(firstUrlIndex);
  const columns = findUrlColumns(header, dataRows);
  if (columns.length !== 1) {
    const columnNames = columns.map((column) => header[column] || `column ${column + 1}`).join(', ');
    return createFailure(
      'invalid_parameter',
      `The URL list has URLs in several columns (${columnNames}). Set the header of the column to read to "url".`,
    );
  }
  return { ok: true, urls: dataRows.map((row) => row[columns[0]!] ?? '').filter(Boolean) };
}

/**
 * Returns the CSV delimiter, or undefined for one URL per line. URLs can contain commas and semicolons, so one in a
 * line that starts with a URL is not sufficient evidence.
 */
function detectDelimiter(lines: string[]): string | undefined {
  const sample = lines.slice(0, 100);
  const firstUrlIndex = sample.findIndex((line) =>
    line.split(/[\t;,]/).some((cell) => isUrlLike(cell.replace(/^\s*"|"$/g, '').trim())),
  );
  const [header = '', ...remainingLines] = sample.slice(Math.max(firstUrlIndex - 1, 0));
  const rows = firstUrlIndex > 0 ? remainingLines : [header, ...remainingLines];
  return delimiters.find((delimiter) => {
    const delimitedRows = rows.filter((row) => row.includes(delimiter));
    if (delimitedRows.length * 2 <= rows.length) return false;
    if (delimiter === '\t' || (firstUrlIndex > 0 && header.includes(delimiter))) return true;
    const hasMultipleCells = (row: string): boolean =>
      !isUrlLike(row) ||
      /\s/.test(row) ||
      row.endsWith(delimiter) ||
      schemePattern.test(row.slice(row.indexOf(delimiter) + 1));
    if (delimitedRows.some(hasMultipleCells)) return true;
    return delimitedRows.filter((row) => hasLabelCell(row, delimiter)).length * 2 > rows.length;
  });
}

function findUrlColumns(header: string[], rows: string[][]): number[] {
  const countCells = (column: number, predicate: (cell?: string) => boolean): number =>
    rows.filter((row) => predicate(row[column])).length;
  const candidateColumns = [...Array(Math.max(header.length, rows[0]!.length)).keys()].filter(
    (column) => countCells(column, isUrlLike) > 0,
  );
  const columnFilters = [
    (column: number): boolean => /^urls?$/i.test(header[column] ?? ''),
    (column: number): boolean => urlHeaderPattern.test(header[column] ?? ''),
    // Require a majority of URL cells, because a title such as "Node.js" also matches `hostPattern`.
    (column: number): boolean => countCells(column, isUrlLike) * 2 > countCells(column, Boolean),
    (column: number): boolean => countCells(column, (cell = '') => schemePattern.test(cell)) > 0,
  ];
  return columnFilters.reduce(
    (columns, predicate) => (columns.some(predicate) ? columns.filter(predicate) : columns),
    candidateColumns,
  );
}
