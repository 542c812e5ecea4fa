import type { Anchor } from '../../core/content.ts';
import type { BlockScan } from '../chunks/blocks.ts';
import { generateSections } from '../chunks/outline.ts';
import { MarkdownSlicer } from '../chunks/slice.ts';

/** The unit of passage ranking: a paragraph, list item, table row or code block, or a part of a long one. */
export interface Block {
  kind: 'heading' | 'term' | 'code' | 'text';
  /** The block as Markdown that is valid alone: with its table header, code fence or list markers. */
  content: string;
  start: number;
  end: number;
  headingPath: string[];
  anchorId?: string;
  /** The term of the definition that the block is in. */
  term?: Block;
}

/** Matches before each block: after a blank line, and before a list item or a table row. */
const blockBoundary = /\n(?:[ >]*\n)+|\n(?=[ >]*(?:[-*+] |\d{1,9}[.)] |\|))/g;
/** A definition term is written as one line in bold. */
const termPattern = /^[ >]*\*\*[^\n]*\*\*\s*$/;

/** Yields the blocks of `markdown` in order. A block longer than `maxChars` is split. */
export function* generateBlocks(
  markdown: string,
  { fences, tables, headingLines }: BlockScan,
  anchors: Anchor[],
  maxChars: number,
): Generator<Block> {
  const slicer = new MarkdownSlicer(markdown, { repeatTableHeader: true });
  // No boundary lies inside a code block, or between a table's header and its first row.
  const headerSpans = tables.map(({ start, bodyStart }) => ({ start, end: bodyStart + 1 }));
  const atomicSpans = [...fences, ...headerSpans].sort((left, right) => left.start - right.start);
  let spanIndex = 0;

  const findBoundary = (start: number, sectionEnd: number): number => {
    const text = markdown.slice(0, Math.min(sectionEnd, start + 2 * maxChars));
    blockBoundary.lastIndex = start + 1;
    while (blockBoundary.test(text)) {
      const boundary = blockBoundary.lastIndex;
      let index = spanIndex;
      while (atomicSpans[index] && atomicSpans[index]!.end <= boundary) index++;
      if (!(atomicSpans[index] && atomicSpans[index]!.start < boundary)) return boundary;
    }
    return sectionEnd;
  };

  for (const section of generateSections(markdown, headingLines, anchors)) {
    let anchorIndex = 0;
    let anchorId = section.inheritedId;
    let term: Block | undefined;
    for (let start = section.start; start < section.end;) {
      while (atomicSpans[spanIndex] && atomicSpans[spanIndex]!.end <= start) spanIndex++;
      while (section.anchors[anchorIndex] && section.anchors[anchorIndex]!.offset <= start)
        anchorId = section.anchors[anchorIndex++]!.id;
      const boundary = findBoundary(start, section.end);
      const { content, nextOffset: end = boundary } = slicer.slice(start, maxChars, boundary);
      const kind = classifyBlock(content);
      const block: Block = {
        kind,
        content,
        start,
        end,
        headingPath: section.headingPath,
        anchorId,
        term: kind === 'term' ? undefined : term,
      };
      if (kind === 'term') term = block;
      yield block;
      start = end;
    }
  }
}

function classifyBlock(content: string): Block['kind'] {
  if (/^\s*#{1,6} [^\n]*\s*$/.test(content)) return 'heading';
  if (termPattern.test(content)) return 'term';
  return /^[\s>-]*(?:```|~~~)/.test(content) ? 'code' : 'text';
}
