import { Node, createTextNode } from '../html/tree.ts';
import { escapeMarkdown } from '../markdown/escape.ts';
import { toMarkdown } from '../markdown/write.ts';
import { buildCodeText } from './code.ts';
import { computeFraction } from './geometry.ts';
import { createLine } from './lines.ts';
import { type Block, type Line, Style } from './model.ts';
import { bulletPattern, dotLeaderPattern, itemNumberPattern } from './patterns.ts';
import { normalizeMinusSigns, type InlineContext, createInlineNodes } from './inline.ts';

function createElement(tag: string, children: Node[], attrs?: Node['attrs']): Node {
  const node = new Node(tag, attrs);
  node.setChildren(children);
  return node;
}

export function serializeNode(node: Node): string {
  const isPlain = node.tag === 'p' && node.children.length === 1 && node.children[0]!.tag === '#text';
  return isPlain ? escapeMarkdown(node.children[0]!.text) : toMarkdown(createElement('#root', [node]));
}

/** Converts a block to an element for the Markdown serializer. A list item is wrapped in a single-item list. */
export function createBlockNode({ kind, lines, level, rows, previousPart }: Block, context: InlineContext): Node {
  if (rows) return createTableNode(rows, context, !!previousPart);
  if (kind === 'code')
    return createElement('pre', [createElement('code', [createTextNode(normalizeMinusSigns(buildCodeText(lines)))])]);
  if (level) return createElement(`h${level}`, createInlineNodes(lines, context, Style.bold | Style.italic));
  if (kind !== 'list_item') return createElement('p', createInlineNodes(lines, context));
  const numberMatch = itemNumberPattern.exec(lines[0]!.text);
  const marker = (numberMatch ?? bulletPattern.exec(lines[0]!.text))![0];
  const item = createElement('li', [createElement('p', createInlineNodes(lines, context, 0, marker.length))]);
  return numberMatch
    ? createElement('ol', [item], { start: String(Number(numberMatch[1])) })
    : createElement('ul', [item]);
}

/** Creates a table. Its header row is empty if `rows` have none, and a placeholder if it is a continuation. */
function createTableNode(rows: Line[][][], context: InlineContext, isContinuation: boolean): Node {
  const [firstRow = [], ...otherRows] = rows;
  const hasDigits = (cells: Line[][]): boolean => cells.flat().some((line) => /\d/.test(line.text));
  // A two-column table is often a list of labels and values, which has no header row.
  const hasHeaderRow =
    firstRow.length > 2 ||
    firstRow.flat().every((line) => line.style & Style.bold) ||
    (!hasDigits(firstRow) && computeFraction(otherRows, hasDigits) > 0.7);
  const createRow = (cells: Line[][], index: number): Node =>
    createElement(
      'tr',
      cells.map((cell) =>
        createElement(index ? 'td' : 'th', createInlineNodes(removeDotLeaders(cell), context, index ? 0 : Style.bold)),
      ),
    );
  const expandedRows = expandSpans(rows);
  if (isContinuation) {
    // The Markdown writer drops a column without text, which would shift this part's cells relative to the first part's.
    const placeholderRow = createElement(
      'tr',
      firstRow.map(() => createElement('th', [createTextNode('-')])),
    );
    return createElement('table', [placeholderRow, ...expandedRows.map((row, index) => createRow(row, index + 1))]);
  }
  return createElement(
    'table',
    (hasHeaderRow ? expandedRows : [firstRow.map(() => []), ...expandedRows]).map(createRow),
  );
}

/**
 * Repeats a spanning cell at each position that it covers, so that every row and column has its labels. A cell of 100
 * characters or more, or one that spans the whole width, appears only once.
 */
function expandSpans(rows: Line[][][]): Line[][][] {
  return rows.map((row, rowIndex) =>
    row.map((cell, column) => {
      if (cell !== row[column - 1] && cell !== rows[rowIndex - 1]?.[column]) return cell;
      return row[0] === row.at(-1) || cell.reduce((sum, line) => sum + line.text.length, 0) >= 100 ? [] : cell;
    }),
  );
}

/** Removes the dots that lead from the text of `cell` to the next column. */
function removeDotLeaders(cell: Line[]): Line[] {
  return cell.flatMap((line) => {
    if (!line.text.endsWith('.') || !dotLeaderPattern.test(line.text)) return line;
    const lastIndex = line.runs.findLastIndex((run) => /[^. ]/.test(run.text));
    const lastRun = line.runs[lastIndex];
    if (!lastRun) return [];
    const text = lastRun.text.slice(0, lastRun.text.search(/[^. ][. ]*$/) + 1);
    return createLine([...line.runs.slice(0, lastIndex), { ...lastRun, text }]);
  });
}
