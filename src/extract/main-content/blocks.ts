import { blockTags, headingTags, createNameSet, type Node } from '../html/tree.ts';
import { isCodeBlock } from '../markdown/code.ts';
import { isDataTable, getTableParts } from '../markdown/table.ts';

/** An element that contains the blocks with indexes from `start` (inclusive) to `end` (exclusive). */
export interface Container {
  node: Node;
  parent: Container | undefined;
  index: number;
  start: number;
  end: number;
}

/** The unit of content selection: a paragraph, a heading, or an entire table, list or code block. */
export interface Block {
  nodes: Node[];
  container: Container;
  size: number;
  linkSize: number;
}

export interface BlockLayout {
  /** In document order. */
  blocks: Block[];
  /** In preorder: parents precede their children. */
  containers: Container[];
  /** Runs of nodes without text, such as an image or a horizontal rule. */
  textlessRuns: { nodes: Node[]; container: Container; nextBlockIndex: number }[];
}

export const listTags = createNameSet('ul ol dl');
const plainListTags = createNameSet('li dt dd p ul ol dl blockquote');

/** Segments the tree into blocks and their containers. Requires `computeTextSizes` to have run on `root`. */
export function segmentBlocks(root: Node): BlockLayout {
  const layout: BlockLayout = { blocks: [], containers: [], textlessRuns: [] };
  const addBlock = (nodes: Node[], container: Container): void => {
    let size = 0;
    let linkSize = 0;
    for (const node of nodes) {
      size += node.size;
      linkSize += node.linkSize;
    }
    if (size > 0) layout.blocks.push({ nodes, container, size, linkSize });
    else if (nodes.some(({ tag }) => tag !== '#text'))
      layout.textlessRuns.push({ nodes, container, nextBlockIndex: layout.blocks.length });
  };
  const addInlineRun = (nodes: Node[], start: number, end: number, container: Container): void => {
    // Most runs are the whitespace between two blocks.
    const isBlank = end === start || (end === start + 1 && nodes[start]?.tag === '#text' && nodes[start].size === 0);
    if (!isBlank) addBlock(nodes.slice(start, end), container);
  };
  const visitContainer = (node: Node, parent: Container | undefined): void => {
    const container: Container = { node, parent, index: layout.containers.length, start: layout.blocks.length, end: 0 };
    layout.containers.push(container);
    if (isAtomicBlock(node)) addBlock([node], container);
    else {
      const { children } = node;
      let runStart = 0;
      for (let index = 0; index < children.length; index++) {
        const child = children[index] as Node;
        if (isContainer(child)) {
          addInlineRun(children, runStart, index, container);
          runStart = index + 1;
          if (child.size > 0) visitContainer(child, container);
          else addBlock([child], container);
        }
      }
      addInlineRun(children, runStart, children.length, container);
    }
    container.end = layout.blocks.length;
  };
  visitContainer(root, undefined);
  return layout;
}

export const isMostlyLinks = ({ size, linkSize }: Block): boolean => linkSize > size / 2;

const isBlock = ({ tag }: Node): boolean => blockTags.has(tag);

function isContainer(node: Node): boolean {
  if (node.tag === '#text') return false;
  if (isBlock(node)) return true;
  for (const child of node.children) if (isContainer(child)) return true;
  return false;
}

function isAtomicBlock(node: Node): boolean {
  if (node.tag === 'p' || node.tag === 'li') return false;
  if (isCodeBlock(node)) return true;
  if (node.tag === 'table') return isDataTable(node, getTableParts(node));
  if (headingTags.has(node.tag)) return node.size < 300;
  return listTags.has(node.tag) && isPlainList(node);
}

/**
 * Returns whether `list` contains only lines or paragraphs. A list of cards or posts is a container instead, so that
 * parts of its items can be removed.
 */
function isPlainList(list: Node): boolean {
  let itemCount = 0;
  let nestedBlockCount = 0;
  const countDescendants = (node: Node): void => {
    for (const child of node.children) {
      if (child.size === 0 || child.tag === '#text' || child.tag === 'pre' || child.tag === 'table') continue;
      if (child.tag === 'li' || child.tag === 'dt') itemCount++;
      else if (isBlock(child) && !plainListTags.has(child.tag) && child.size < node.size) nestedBlockCount++;
      countDescendants(child);
    }
  };
  countDescendants(list);
  return itemCount > 0 && nestedBlockCount <= itemCount;
}

/** Returns a function that sums `getValue` over the blocks in `[start, end)` in constant time. */
export function createRangeSum(
  blocks: Block[],
  getValue: (block: Block, index: number) => number,
): (start: number, end: number) => number {
  const prefixSums = new Float64Array(blocks.length + 1);
  const blockCount = blocks.length;
  for (let index = 0; index < blockCount; index++)
    prefixSums[index + 1] = (prefixSums[index] as number) + getValue(blocks[index] as Block, index);
  const clampIndex = (index: number): number => Math.max(0, Math.min(index, blockCount));
  return (start, end) => (prefixSums[clampIndex(end)] as number) - (prefixSums[clampIndex(start)] as number);
}

/** Computes a value for each container from its parent's value, and returns a lookup function. */
export function computeInheritedValues<Value>(
  containers: Container[],
  getValue: (container: Container, parentValue: Value | undefined) => Value,
): (container: Container) => Value {
  const values: Value[] = [];
  for (const container of containers)
    values.push(getValue(container, container.parent && values[container.parent.index]));
  return (container) => values[container.index] as Value;
}
