import type { Table } from '../../core/content.ts';
import { mapInSteps, runWithYields, type Steps } from '../../core/iteration.ts';
import { scanDocument } from '../chunks/blocks.ts';
import { convertInlineToText } from '../chunks/inline-text.ts';

/** Returns the pipe tables of `markdown` as plain text cells. They come from the Markdown, so every format has them. */
export function extractTables(markdown: string, signal?: AbortSignal): Promise<Table[]> {
  return runWithYields(parseTables(markdown), signal);
}

function* parseTables(markdown: string): Steps<Table[]> {
  const tables: Table[] = [];
  for (const { start, end } of (yield* scanDocument(markdown)).tables) {
    const [headerLine = '', , ...rowLines] = markdown.slice(start, end).trimEnd().split('\n');
    yield void tables.push({ headers: parseCells(headerLine), rows: yield* mapInSteps(rowLines, parseCells) });
  }
  return tables;
}

function parseCells(line: string): string[] {
  const cells = line
    .slice(line.indexOf('|') + 1)
    .trimEnd()
    .replace(/(?<!\\)\|$/, '')
    .split(/(?<!\\)\|/);
  return cells.map((cell) => convertInlineToText(cell.replaceAll('\\|', '|')));
}
