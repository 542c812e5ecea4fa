import { runSynchronously, type Steps } from '../../core/iteration.ts';

export interface Span {
  start: number;
  end: number;
}

/** The container blocks of a line, outermost first: 0 for a block quote, the content indent for a list item. */
export type Nesting = number[];

export interface Fence extends Span {
  /** The lines between the opening and closing fence. */
  code: Span;
  nesting: Nesting;
  /** The opening fence line, without the container prefix. */
  openingLine: string;
  markup: string;
}

/** The scanner's state at the start of a line. A later scan of the same text can resume from it. */
export interface Checkpoint {
  lineStart: number;
  /** The line has no line feed before this offset. It avoids searching a long line again for each slice. */
  minLineEnd: number;
  containers: Nesting;
  inParagraph: boolean;
  fence?: { start: number; markupStart: number; codeStart: number; markup: string };
  previousLineStart: number;
  table?: TableSpan;
}

export interface TableSpan extends Span {
  /** The offset of the first row, after the header and the delimiter row. */
  bodyStart: number;
}

export interface BlockScan {
  /** The code fences that overlap the span. */
  fences: Fence[];
  /** The pipe tables that overlap the span. */
  tables: TableSpan[];
  /** The heading lines in the span that are outside lists and block quotes. */
  headingLines: Span[];
  /** The nesting of the span's first non-blank line. */
  nesting: Nesting;
  /** The state at the line that contains the start of the span. */
  checkpoint: Checkpoint;
}

const initialCheckpoint: Checkpoint = {
  lineStart: 0,
  minLineEnd: 0,
  containers: [],
  inParagraph: false,
  previousLineStart: 0,
};
const delimiterRow = / {0,3}\|(?: *:?-+:? *\|)+[ \r]*(?=\n|$)/y;
const tableRow = / {0,3}\|/y;
const maxDepth = 50;
const linesPerStep = 1000;
const maxInfoStringChars = 100;
const quoteMarker = / {0,3}> ?/y;
const listMarker = / {0,3}(?:[-+*]|\d{1,9}[.)])(?: {1,4}(?! )|[ \t]|(?=\r?\n))/y;
const openingFence = / {0,3}(?:`{3,}(?![^\n]*`)|~{3,})/y;
const closingFence = / {0,3}(?:`{3,}|~{3,})(?=[ \t\r]*(?:\n|$))/y;
const headingMarker = / {0,3}#{1,6}\s/y;
const blankLines = /[ \t\r\n]*\n/y;
const blankRemainder = /[ \t\r]*(?=\n|$)/y;

/**
 * Scans the blocks of `span`, from a `checkpoint` at or before its start. It retains no tokens for the preceding text:
 * a Markdown parser would block the event loop for seconds to tokenize a long page.
 */
export function scanBlocks(markdown: string, span: Span, checkpoint = initialCheckpoint): BlockScan {
  return runSynchronously(scanSpan(markdown, span, checkpoint));
}

/** Scans the blocks of all of `markdown`. */
export function scanDocument(markdown: string): Steps<BlockScan> {
  return scanSpan(markdown, { start: 0, end: markdown.length }, initialCheckpoint);
}

function* scanSpan(markdown: string, span: Span, checkpoint: Checkpoint): Steps<BlockScan> {
  const fences: Fence[] = [];
  const headingLines: Span[] = [];
  const containers = [...checkpoint.containers];
  let { fence, inParagraph, previousLineStart } = checkpoint;
  let table = checkpoint.table && { ...checkpoint.table };
  const tables = table ? [table] : [];
  let nesting: Nesting | undefined;
  let offset = 0;
  let nextLineStart = 0;
  let lineCount = 0;

  const matchesAtOffset = (pattern: RegExp): boolean => {
    pattern.lastIndex = offset;
    return pattern.test(markdown);
  };
  const consumePattern = (pattern: RegExp): boolean => {
    if (!matchesAtOffset(pattern)) return false;
    offset = pattern.lastIndex;
    return true;
  };
  const consumeIndent = (width: number): boolean => {
    let end = offset;
    let columnCount = 0;
    while (columnCount < width && (markdown[end] === ' ' || markdown[end] === '\t')) {
      columnCount += markdown[end] === ' ' ? 1 : 4;
      end++;
    }
    if (columnCount < width) return false;
    offset = end;
    return true;
  };
  const endFence = (codeEnd: number, end: number): void => {
    if (fence && end > span.start) {
      const { start, markupStart, codeStart, markup } = fence;
      const openingLine = markdown
        .slice(markupStart, Math.min(codeStart, markupStart + markup.length + maxInfoStringChars))
        .trimEnd();
      fences.push({
        start,
        end,
        code: { start: codeStart, end: codeEnd },
        nesting: [...containers],
        openingLine,
        markup,
      });
    }
    fence = undefined;
  };

  for (let { lineStart } = checkpoint; lineStart < Math.min(span.end, markdown.length); lineStart = nextLineStart) {
    if (++lineCount % linesPerStep === 0) yield;
    offset = lineStart;
    nextLineStart = matchesAtOffset(blankLines)
      ? blankLines.lastIndex
      : markdown.indexOf('\n', Math.max(lineStart, checkpoint.minLineEnd)) + 1 || markdown.length;
    if (lineStart <= span.start && span.start < nextLineStart) {
      checkpoint = {
        lineStart,
        minLineEnd: nextLineStart - 1,
        containers: [...containers],
        inParagraph,
        fence,
        previousLineStart,
        table: table && { ...table },
      };
    }
    let matchedDepth = 0;
    while (
      matchedDepth < containers.length &&
      (containers[matchedDepth] ? consumeIndent(containers[matchedDepth]!) : consumePattern(quoteMarker))
    )
      matchedDepth++;
    // A blank line continues list items but ends a block quote.
    if (containers[matchedDepth] && matchesAtOffset(blankRemainder))
      matchedDepth = containers.includes(0, matchedDepth) ? containers.indexOf(0, matchedDepth) : containers.length;
    if (fence && matchedDepth === containers.length) {
      if (matchesAtOffset(closingFence) && markdown.slice(offset, closingFence.lastIndex).includes(fence.markup))
        endFence(lineStart, nextLineStart);
      continue;
    }
    endFence(lineStart, lineStart);

    let depth = matchedDepth;
    for (
      let markerStart = offset;
      depth < maxDepth && (consumePattern(quoteMarker) || consumePattern(listMarker));
      markerStart = offset
    ) {
      containers[depth] = markdown.slice(markerStart, offset).includes('>') ? 0 : Math.max(offset - markerStart, 2);
      depth++;
    }
    if (matchesAtOffset(openingFence)) {
      fence = {
        start: lineStart,
        markupStart: offset,
        codeStart: nextLineStart,
        markup: markdown.slice(offset, openingFence.lastIndex).trimStart(),
      };
    }
    const isBlank = matchesAtOffset(blankRemainder);
    const isHeading = matchesAtOffset(headingMarker);
    const isParagraphLine = !fence && !isBlank && !isHeading;
    if (isHeading && depth === 0 && lineStart >= span.start)
      headingLines.push({ start: lineStart, end: nextLineStart });
    if (!matchesAtOffset(tableRow)) table = undefined;
    else if (table) table.end = nextLineStart;
    else if (inParagraph && matchesAtOffset(delimiterRow)) {
      table = { start: previousLineStart, bodyStart: nextLineStart, end: nextLineStart };
      tables.push(table);
    }
    previousLineStart = lineStart;
    // A lazy continuation line omits the container prefix and still continues the paragraph.
    if (containers.length > depth && !(inParagraph && isParagraphLine && depth === matchedDepth))
      containers.length = depth;
    inParagraph = isParagraphLine;
    if (nextLineStart > span.start && !isBlank)
      nesting ??= containers.slice(0, lineStart < span.start ? depth : matchedDepth);
  }
  endFence(nextLineStart, nextLineStart);
  return {
    fences,
    tables: tables.filter(({ end }) => end > span.start),
    headingLines,
    nesting: nesting ?? [],
    checkpoint,
  };
}

/** Returns the prefix of a continuation line inside `nesting`. */
export function buildLinePrefix(nesting: Nesting): string {
  return nesting.map((width) => (width ? ' '.repeat(width) : '> ')).join('');
}

/** Returns the list and quote markers that reopen `nesting`. */
export function buildContainerMarkers(nesting: Nesting): string {
  return nesting.map((width) => (width ? '- '.repeat(width < 6 ? 1 : width >> 1).padEnd(width) : '> ')).join('');
}
