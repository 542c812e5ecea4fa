import { Node, createTextNode } from '../html/tree.ts';
import { createLine } from './lines.ts';
import type { Block } from './model.ts';
import { serializeNode, createBlockNode } from './nodes.ts';
import { type InlineContext, shouldJoinWithoutSpace } from './inline.ts';

export interface MarkdownFragment {
  content: string;
  /** The text between the previous block and this one. */
  separator: string;
  start: number;
  /** For the continuation of a table: the header and delimiter rows of its first part. */
  tableHeader?: string;
}

interface OpenList {
  list: Node;
  /** The offset from the left edge of the column, in points. */
  indent: number;
  /** The indentation, in spaces, of a list nested in the last item. */
  childIndent: number;
}

const maxListDepth = 8;

/**
 * Serializes `flow` to Markdown, recording each block's offset, and builds one node tree. Retaining the tree is
 * expensive, so it is complete only if `keepTree` is true.
 */
export function serializeBlocks(
  flow: Block[],
  context: InlineContext,
  keepTree: boolean,
): { markdown: string; root: Node; fragments: Map<Block, MarkdownFragment> } {
  for (const block of flow) if (block.previousPart && !block.rows) moveHyphenatedSuffix(block.previousPart, block);
  const root = new Node('#root');
  const fragments = new Map<Block, MarkdownFragment>();
  const lists: OpenList[] = [];
  let markdown = '';
  let paragraph: Node | undefined;
  let openTable: { node: Node; header: string } | undefined;
  for (const block of flow) {
    // The Markdown writer renders a headerless table of long texts as paragraphs, which no rows can be appended to.
    if (block.rows && !openTable?.header) block.previousPart = undefined;
    const node = createBlockNode(block, context);
    let content = node.children.length ? serializeNode(node) : '';
    if (!content) continue;
    let separator = '\n\n';
    let tableHeader: string | undefined;
    if (block.rows && block.previousPart && openTable) {
      separator = '\n';
      tableHeader = openTable.header;
      content = content.slice(getTableHeader(content).length);
      for (const row of node.children.slice(1)) openTable.node.append(row);
    } else if (block.previousPart && paragraph && !block.rows) {
      const before = block.previousPart.lines.at(-1)?.runs.at(-1);
      const after = block.lines[0]!.runs[0]!;
      separator = before && shouldJoinWithoutSpace(before, after, context) ? '' : ' ';
      for (const child of [createTextNode(separator), ...node.children]) paragraph.append(child);
    } else if (block.kind === 'list_item') {
      paragraph = node.children[0]!.children[0];
      separator = addListItem(lists, root, node, block, content.indexOf(' ') + 1);
    } else {
      lists.length = 0;
      paragraph = node;
      if (block.rows) openTable = { node, header: getTableHeader(content) };
      if (keepTree || block.kind === 'title') root.append(node);
    }
    if (markdown) markdown += separator;
    fragments.set(block, { content, separator, start: markdown.length, tableHeader });
    markdown += content;
  }
  return { markdown, root, fragments };
}

/** Returns the header and delimiter rows of the Markdown `table`, with their line breaks. */
function getTableHeader(table: string): string {
  return /^\|.*\n.*\n/.exec(table)?.[0] ?? '';
}

/** Moves the second half of a word hyphenated across a page or column break from `to` to the end of `from`. */
function moveHyphenatedSuffix(sourceBlock: Block, targetBlock: Block): void {
  if (!/\p{L}-$/u.test(sourceBlock.lines.at(-1)?.text ?? '')) return;
  const [first, ...others] = targetBlock.lines[0]!.runs;
  const [word, ...rest] = first!.text.split(' ');
  sourceBlock.lines.push(createLine([{ ...first!, text: word! }]));
  const remainingRuns = rest.length ? [{ ...first!, text: rest.join(' ') }, ...others] : others;
  targetBlock.lines.splice(0, 1, ...(remainingRuns.length ? [createLine(remainingRuns)] : []));
}

/** Nests a list item by its indentation, and returns the Markdown separator that precedes it. */
function addListItem(lists: OpenList[], root: Node, list: Node, block: Block, markerWidth: number): string {
  const indent = block.lines[0]!.x0 - block.column.x0;
  const tolerance = 0.8 * block.lines[0]!.size;
  const isFirst = !lists.length;
  while (lists.length > 1 && (indent < lists.at(-1)!.indent - tolerance || lists.length >= maxListDepth)) lists.pop();
  const sibling = lists.length && indent < lists.at(-1)!.indent + tolerance ? lists.pop() : undefined;
  const parent = lists.at(-1);
  const parentIndent = parent?.childIndent ?? 0;
  const joinsSibling = sibling?.list.tag === list.tag;
  if (joinsSibling) sibling.list.append(list.children[0]!);
  else (parent?.list.children.at(-1) ?? root).append(list);
  lists.push({ list: joinsSibling ? sibling.list : list, indent, childIndent: parentIndent + markerWidth });
  // Only a list that starts at 1 can follow a line of text directly.
  const isTight = joinsSibling || (!isFirst && !sibling && (list.attrs.start ?? '1') === '1');
  return (isTight ? '\n' : '\n\n') + ' '.repeat(parentIndent);
}
