import { alignToCodePoint } from '../../core/code-points.ts';
import type { Anchor } from '../../core/content.ts';
import type { Steps } from '../../core/iteration.ts';
import { scanDocument } from './blocks.ts';
import { generateSections, type Section } from './outline.ts';
import { MarkdownSlicer } from './slice.ts';

export interface Segment {
  /** The Markdown from `start` to `end`, with the table header, code fence or list markers that make it valid alone. */
  content: string;
  start: number;
  end: number;
  size: number;
  headingPath: string[];
  /** The id of the nearest heading, definition or PDF page at or before `start`. */
  anchorId?: string;
}

export interface SegmentOptions {
  maxSize: number;
  /** Returns the size of a text, in the unit of `maxSize`. */
  measureSize: (text: string) => Steps<number>;
  /** An initial estimate. */
  charsPerUnit: number;
}

/** Bounds the text that is measured for one segment, relative to `charsPerUnit`. */
const maxDensityFactor = 2;

/** Returns segments that cover `markdown` without gaps or overlaps. None crosses a section or exceeds `maxSize`. */
export function* splitSegments(markdown: string, anchors: Anchor[], options: SegmentOptions): Steps<Segment[]> {
  const segments: Segment[] = [];
  const { headingLines } = yield* scanDocument(markdown);
  const slicer = new MarkdownSlicer(markdown, { repeatTableHeader: true });
  let { charsPerUnit } = options;
  for (const section of generateSections(markdown, headingLines, anchors)) {
    let nextAnchorIndex = 0;
    let anchorId = section.inheritedId;
    for (let start = section.start; start < section.end;) {
      while (section.anchors[nextAnchorIndex] && section.anchors[nextAnchorIndex]!.offset <= start) {
        anchorId = section.anchors[nextAnchorIndex++]!.id;
      }
      const segment = yield* fitSegment(slicer, section, { start, nextAnchorIndex }, { ...options, charsPerUnit });
      yield void segments.push({ ...segment, start, headingPath: section.headingPath, anchorId });
      start = segment.end;
      if (segment.size > options.maxSize / 4) {
        charsPerUnit = Math.min(segment.content.length / segment.size, options.charsPerUnit * maxDensityFactor);
      }
    }
  }
  return segments;
}

/** Returns the longest slice from `start` that fits, found by shrinking an estimate of its length. */
function* fitSegment(
  slicer: MarkdownSlicer,
  section: Section,
  { start, nextAnchorIndex }: { start: number; nextAnchorIndex: number },
  { maxSize, measureSize, charsPerUnit }: SegmentOptions,
): Steps<Pick<Segment, 'content' | 'end' | 'size'>> {
  let maxChars = Math.ceil(maxSize * charsPerUnit);
  while (maxChars > maxSize / 8) {
    const limit = findAnchorLimit(slicer.markdown, section, nextAnchorIndex, { start, end: start + maxChars });
    const { content, nextOffset = limit } = slicer.slice(start, maxChars, limit);
    // A slice exceeds `maxChars` only if it is a single link or grapheme, which a smaller `maxChars` cannot shorten.
    if (content.length > maxChars * maxDensityFactor) break;
    const size = yield* measureSize(content);
    if (size <= maxSize) return { content, end: nextOffset, size };
    maxChars = Math.floor(Math.min(content.length, maxChars) * Math.min(0.98 * (maxSize / size), 0.95));
  }
  return yield* cutSegment(slicer.markdown, start, section.end, { maxSize, measureSize, charsPerUnit });
}

/** Returns the anchor at which a segment in `range` must end, or the end of the section. */
function findAnchorLimit(
  markdown: string,
  { anchors, end: sectionEnd }: Section,
  firstIndex: number,
  range: { start: number; end: number },
): number {
  if (sectionEnd <= range.end) return sectionEnd;
  let limit = sectionEnd;
  for (let index = firstIndex; index < anchors.length && anchors[index]!.offset <= range.end; index++) {
    const { offset } = anchors[index]!;
    // Headings and stacked signatures stay with the text that follows them.
    const precedingText = markdown
      .slice(range.start, offset)
      .replace(/^ *#{1,6} .*/gm, '')
      .trim();
    if (!precedingText.includes('\n')) continue;
    if (offset - range.start > (range.end - range.start) / 4) limit = offset;
  }
  return limit;
}

/** Cuts between any two code points. It is needed only for a link or grapheme that exceeds `maxSize` by itself. */
function* cutSegment(
  markdown: string,
  start: number,
  limit: number,
  { maxSize, measureSize, charsPerUnit }: SegmentOptions,
): Steps<Pick<Segment, 'content' | 'end' | 'size'>> {
  for (let length = Math.ceil(maxSize * charsPerUnit); ; length = Math.floor(length * 0.75)) {
    const end = alignToCodePoint(markdown, Math.min(start + Math.max(length, 2), limit));
    const content = markdown.slice(start, end);
    const size = yield* measureSize(content);
    if (size <= maxSize || length <= 2) return { content, end, size };
  }
}
