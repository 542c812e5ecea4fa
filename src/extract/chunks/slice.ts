import { alignToCodePoint } from '../../core/code-points.ts';
import {
  scanBlocks,
  type Checkpoint,
  type Fence,
  buildLinePrefix,
  buildContainerMarkers,
  type Nesting,
  type Span,
} from './blocks.ts';

export interface MarkdownChunk {
  content: string;
  /** Offset of the next chunk in the full text. Undefined for the last chunk. */
  nextOffset?: number;
}

const graphemeSegmenter = new Intl.Segmenter();

/**
 * Split points in order of preference: the end of a block, line, sentence or word. A line that is indented by 4 or more
 * spaces has lower priority, so that a chunk rarely starts in a nested list.
 */
const boundaryPatterns = [/\n(?:[ >]*\n)+(?! {4})/g, /\n(?! {4})/g, /\n/g, /[.!?] +|[。！？]/g, / +/g];
const trailingHeading = /(?:^|\n)#{1,6} .*\n+$/;
/** Number of characters scanned beyond each end of a chunk to detect a link that crosses it. */
const maxLinkChars = 10_000;

/**
 * Returns the chunk of `markdown` that starts at `offset`, with at most `maxChars` UTF-16 code units. The chunks
 * concatenate to the original text, with two additions: an oversized code block is closed and reopened at each split,
 * and a chunk that starts in a nested list reopens that list. A chunk exceeds `maxChars` only if a single link or
 * grapheme does.
 */
export function sliceMarkdown(markdown: string, offset: number, maxChars: number): MarkdownChunk {
  return new MarkdownSlicer(markdown).slice(offset, maxChars);
}

/** Slices one text repeatedly. With non-decreasing offsets, the total time is linear in the length of the text. */
export class MarkdownSlicer {
  readonly markdown: string;
  readonly #repeatTableHeader: boolean;
  #checkpoint: Checkpoint | undefined;

  /** With `repeatTableHeader`, a slice that starts at a table row begins with the table's header, if that fits. */
  constructor(markdown: string, { repeatTableHeader = false } = {}) {
    this.markdown = markdown;
    this.#repeatTableHeader = repeatTableHeader;
  }

  /** Like `sliceMarkdown` on the text up to `endOffset`. `offset` must not be less than in the previous call. */
  slice(offset: number, maxChars: number, endOffset = Infinity): MarkdownChunk {
    const markdown = this.markdown.slice(0, endOffset);
    const start = alignToCodePoint(markdown, offset);
    if (start === 0 && markdown.length <= maxChars) return { content: markdown };
    const span = { start, end: start + 2 * maxChars + maxLinkChars };
    const { fences, tables, nesting, checkpoint } = scanBlocks(markdown, span, this.#checkpoint);
    this.#checkpoint = checkpoint;
    const findFenceAt = (position: number): Fence | undefined =>
      fences.find(({ code }) => code.start < position && position < code.end);
    const startFence = findFenceAt(start);
    const startsLine = markdown[start - 1] === '\n';
    let prefix = startFence ? buildCodePrefix(startFence, startsLine) : buildListPrefix(nesting, startsLine, maxChars);
    const [table] = tables;
    if (this.#repeatTableHeader && startsLine && table && table.bodyStart <= start) {
      if (table.bodyStart - table.start < maxChars / 2) prefix += markdown.slice(table.start, table.bodyStart);
    }
    const limit = start + Math.max(1, maxChars - prefix.length);
    let end =
      limit >= markdown.length ? markdown.length : findChunkEnd(markdown, { start, end: limit }, fences, maxChars);
    // A header stays with the first row of its table.
    const splitTable = tables.find(
      (candidate) => start < candidate.start && candidate.start < end && end <= candidate.bodyStart,
    );
    if (this.#repeatTableHeader && splitTable && end < markdown.length) end = splitTable.start;
    const endFence = findFenceAt(end);
    const lineBreak = markdown[end - 1] === '\n' ? '' : '\n';
    const suffix = endFence ? lineBreak + buildClosingFence(endFence) : '';
    const content = prefix + markdown.slice(start, end) + suffix;
    return end < markdown.length ? { content, nextOffset: end } : { content };
  }
}

function buildCodePrefix({ nesting, openingLine }: Fence, startsLine: boolean): string {
  const fenceLine = nesting.at(-1) ? openingLine.trimStart() : openingLine;
  const linePrefix = startsLine ? '' : buildLinePrefix(nesting);
  return `${buildContainerMarkers(nesting)}${fenceLine}\n${linePrefix}`;
}

function buildClosingFence({ nesting, markup }: Fence): string {
  return `${buildLinePrefix(nesting)}${markup}\n`;
}

/** Returns markers that reopen a nested list. Without them, lines indented by 4 spaces would parse as a code block. */
function buildListPrefix(nesting: Nesting, startsLine: boolean, maxChars: number): string {
  if (nesting.reduce((sum, width) => sum + width, 0) < 4) return '';
  const prefix = buildContainerMarkers(nesting) + (startsLine ? `…\n${buildLinePrefix(nesting).trimEnd()}\n` : '… ');
  return prefix.length < maxChars / 2 ? prefix : '';
}

function findChunkEnd(markdown: string, range: Span, fences: Fence[], maxChars: number): number {
  const midpoint = (range.start + range.end) / 2;
  const crossingFence = fences.find(({ start, end }) => start < range.end && range.end < end);
  if (crossingFence) {
    const isOversized = crossingFence.end - crossingFence.start > maxChars;
    const codeFits = crossingFence.code.start + buildClosingFence(crossingFence).length + 1 < range.end;
    const shouldSplit =
      crossingFence.start <= range.start || (isOversized && codeFits && crossingFence.start < midpoint);
    return shouldSplit ? findChunkEndInCode(markdown, range, crossingFence) : crossingFence.start;
  }

  const unsplittableMask = new Uint8Array(range.end - range.start + 1);
  const spans = [...fences, ...findInlineSpans(markdown, range, fences)];
  for (const { start, end } of spans)
    if (end > range.start) unsplittableMask.fill(1, Math.max(start + 1 - range.start, 0), end - range.start);
  // `boundaryPatterns` have a lookahead of 4 characters.
  const text = markdown.slice(range.start, range.end + 4);
  for (const minPosition of [midpoint - range.start, 1]) {
    for (const boundary of boundaryPatterns) {
      const positions = Array.from(text.matchAll(boundary), (match) => match.index + match[0].length);
      const splitPosition = positions.findLast(
        (position) =>
          position >= minPosition &&
          unsplittableMask[position] === 0 &&
          !trailingHeading.test(text.slice(Math.max(position - 300, 0), position)),
      );
      if (splitPosition) return range.start + splitPosition;
    }
  }
  const lastSplittablePosition = unsplittableMask.lastIndexOf(0);
  if (lastSplittablePosition > 0)
    return findGraphemeBoundary(markdown, range.start, range.start + lastSplittablePosition);
  return spans.find(({ start, end }) => start <= range.start && range.start < end)!.end;
}

/** Returns the end of the last complete code line in `range`. Both sides of the split contain some code. */
function findChunkEndInCode(markdown: string, range: Span, fence: Fence): number {
  const { code, end } = fence;
  const suffix = buildClosingFence(fence);
  const linePrefix = buildLinePrefix(fence.nesting);
  const startOffset = Math.max(range.start, code.start);
  const limit = Math.min(range.end - suffix.length - 1, code.end - 2);
  const lineEnd = startOffset + markdown.slice(startOffset, Math.max(limit, startOffset)).lastIndexOf('\n') + 1;
  const splitOffset =
    lineEnd > startOffset
      ? lineEnd
      : findGraphemeBoundary(markdown, startOffset, Math.max(limit, startOffset + linePrefix.length + 1));
  return splitOffset < code.end ? splitOffset : end;
}

/** Returns the last grapheme boundary up to `limit`, or the first one after `startOffset` if there is none. */
function findGraphemeBoundary(markdown: string, startOffset: number, limit: number): number {
  const { index, segment } = graphemeSegmenter
    .segment(markdown.slice(startOffset, limit + 100))
    .containing(limit - startOffset) ?? {
    index: markdown.length - startOffset,
    segment: '',
  };
  return startOffset + (index || segment.length);
}

/** Returns the spans of links, images, code spans and escapes within `maxLinkChars` of `range`. */
function findInlineSpans(markdown: string, range: Span, fences: Fence[]): Span[] {
  const tokenPattern =
    /\\.|(?<!`)(`+)(?!`)[^\n]{1,2000}?(?<!`)\1(?!`)|<[a-z][^\s<>]*>|https?:\/\/[^\s<>()[\]]+|!?\[|\]\(?|[()]|\n\n/g;
  const spans: Span[] = [];
  const lookbehindStart = Math.max(0, range.start - maxLinkChars);
  let startOffset = lookbehindStart + markdown.slice(lookbehindStart, range.start).lastIndexOf('\n') + 1;
  for (const fence of [...fences, { start: Infinity, end: Infinity }]) {
    const text = markdown.slice(startOffset, Math.min(fence.start, range.end + maxLinkChars));
    let brackets: number[] = [];
    let parentheses: number[] = [];
    for (const { 0: token, index } of text.matchAll(tokenPattern)) {
      const start = startOffset + index;
      const end = start + token.length;
      if (token === '\n\n') {
        brackets = [];
        parentheses = [];
      } else if (token === '[' || token === '![') brackets.push(start);
      else if (token === '](') parentheses.push(brackets.pop() ?? -1);
      else if (token === ']') brackets.pop();
      else if (token === '(') parentheses.push(-1);
      else if (token !== ')') spans.push({ start, end });
      else {
        const linkStart = parentheses.pop() ?? -1;
        if (linkStart < 0) continue;
        while (spans.length > 0 && spans.at(-1)!.start >= linkStart) spans.pop();
        spans.push({ start: linkStart, end });
      }
    }
    startOffset = fence.end;
  }
  return spans;
}
