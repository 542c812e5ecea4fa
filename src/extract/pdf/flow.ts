import { getWidth } from './geometry.ts';
import type { Block, BodyText } from './model.ts';
import { hasEarlyLineBreak } from './paragraphs.ts';
import { dotLeaderPattern, lowercaseStartPattern, otherMarkerPattern, sentenceEndPattern } from './patterns.ts';

const maxDeferredBlocks = 60;
const nonTerminalPunctuationPattern = /(?::|\b(?:e\.g|i\.e|al|etc|vs|cf)\.)$/;

/**
 * Returns the blocks of all `pages` in reading order. A paragraph or table split by a column or page break is directly followed
 * by its continuation; footnotes, tables and captions between the two parts are deferred until after it.
 */
export function joinAcrossBreaks(pages: Block[][], body: BodyText): Block[] {
  const flow: Block[] = [];
  let openBlock: Block | undefined;
  let deferredBlocks: Block[] = [];
  for (const block of pages.flat()) {
    if (block.rows && block.previousPart) {
      const blocks = deferredBlocks.includes(block.previousPart) ? deferredBlocks : flow;
      blocks.splice(blocks.lastIndexOf(block.previousPart) + 1, 0, block);
      continue;
    }
    if (openBlock && isContinuation(openBlock, block, deferredBlocks.length > 0)) block.previousPart = openBlock;
    else if (openBlock && deferredBlocks.length < maxDeferredBlocks && isFloatingBlock(block, openBlock, body)) {
      deferredBlocks.push(block);
      continue;
    } else {
      flow.push(...deferredBlocks);
      deferredBlocks = [];
    }
    flow.push(block);
    openBlock = block.kind === 'paragraph' || block.kind === 'list_item' ? block : undefined;
  }
  return [...flow, ...deferredBlocks];
}

function isFloatingBlock(block: Block, openBlock: Block, body: BodyText): boolean {
  if (['footnote', 'caption', 'table', 'figure'].includes(block.kind)) return true;
  const last = openBlock.lines.at(-1)!;
  if (sentenceEndPattern.test(last.text)) return false;
  // Also defer text in a smaller font, such as a paper's affiliations or a code block at the top of the next column.
  const isSmall = block.lines[0]!.size < 0.93 * Math.min(last.size, body.size);
  return isSmall && block.kind !== 'section_header' && (block.kind !== 'code' || block.column !== openBlock.column);
}

function isContinuation(openBlock: Block, block: Block, isInterrupted: boolean): boolean {
  if (block.kind !== 'paragraph' || (block.column === openBlock.column && !isInterrupted)) return false;
  const last = openBlock.lines.at(-1)!;
  const first = block.lines[0]!;
  const second = block.lines[1];
  if (Math.abs(first.size / last.size - 1) > 0.08) return false;
  if (
    sentenceEndPattern.test(last.text) &&
    !(nonTerminalPunctuationPattern.test(last.text) && lowercaseStartPattern.test(first.text))
  )
    return false;
  if (dotLeaderPattern.test(last.text) || dotLeaderPattern.test(first.text) || otherMarkerPattern.test(first.text))
    return false;
  const isLong = getWidth(last) > 10 * last.size;
  const isFull = !hasEarlyLineBreak(last, first, openBlock.lines.length > 1 ? openBlock.x1 : openBlock.column.x1);
  if (lowercaseStartPattern.test(first.text)) return isFull || getWidth(last) > 0.6 * getWidth(openBlock.column);

  if (last.text.endsWith('-') && !second) return false;
  const isIndented = second && first.x0 > second.x0 + 0.7 * first.size;
  // Only a wrapped paragraph indicates the right edge of its column; a single line may just be the longest on its page.
  const isWrapped = openBlock.lines.length > 1 || (!!second && Math.abs(getWidth(first) / getWidth(last) - 1) < 0.15);
  return isLong && isFull && isWrapped && !isIndented && block.column !== openBlock.column;
}
