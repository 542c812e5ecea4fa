import { computeTextSizes, Node } from '../html/tree.ts';
import { simplifyTree, type SimplifyOptions } from '../markdown/simplify.ts';
import { toMarkdown } from '../markdown/write.ts';
import { buildElement } from './blocks.ts';

/** A part of a document that is converted by itself: blocks, or consecutive rows of a table whose row 1 is its header. */
export type Batch = { blocks: Node[] } | { rows: Node[][]; continuesTable: boolean };

export interface SerializedBatches {
  markdown: string;
  /** The simplified tree. Its tables are complete only with `keepTree`. */
  document: Node;
  /** The source of every link. */
  linkRoot: Node;
}

/** Serializes `batches` one at a time, so that a large table is in memory as a tree only with `keepTree`. */
export function serializeBatches(
  batches: Iterable<Batch>,
  options: SimplifyOptions,
  { keepTree, keepLinks }: { keepTree: boolean; keepLinks: boolean },
): SerializedBatches {
  const document = new Node('#root');
  const linkRoot = new Node('#root');
  let markdown = '';
  for (const batch of batches) {
    const simplified = 'blocks' in batch ? simplifyBlocks(batch.blocks, options) : simplifyRows(batch.rows, options);
    if (keepLinks)
      for (const node of 'blocks' in batch ? batch.blocks : batch.rows.flat().filter(hasLink)) linkRoot.append(node);
    const text = toMarkdown(simplified);
    if (!text) continue;
    const openTable = 'rows' in batch && batch.continuesTable ? document.children.at(-1) : undefined;
    if (openTable?.tag === 'table') {
      // Line 2 is the delimiter row.
      markdown += `\n${text.replace(/\n.*/, '')}`;
      if (keepTree) for (const row of simplified.children[0]!.children) openTable.append(row);
      continue;
    }
    if ('rows' in batch) for (const cell of simplified.children[0]!.children[0]!.children) cell.tag = 'th';
    markdown += markdown ? `\n\n${text}` : text;
    for (const block of simplified.children) document.append(block);
  }
  return { markdown, document, linkRoot };
}

const hasLink = (cell: Node): boolean => cell.children[0]?.tag === 'a';

function simplifyBlocks(blocks: Node[], options: SimplifyOptions): Node {
  const root = buildElement('#root', blocks);
  computeTextSizes(root);
  return simplifyTree(root, options);
}

/** Returns a root that contains a table of `rows` with all their columns, or nothing if they have no text. */
function simplifyRows(rows: Node[][], options: SimplifyOptions): Node {
  // `simplifyTree` drops a column without text, which would shift this batch's cells relative to the other batches'.
  const placeholderRow = buildElement(
    'tr',
    rows[0]!.map(() => buildElement('th', ['-'])),
  );
  const bodyRows = rows.map((cells) => buildElement('tr', cells));
  const root = simplifyBlocks([buildElement('table', [buildElement('thead', [placeholderRow]), ...bodyRows])], options);
  const table = root.children[0]!;
  table.children.shift();
  return table.children.length > 0 ? root : new Node('#root');
}
