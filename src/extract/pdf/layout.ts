import { measureBodyText, clearMonospaceIfTypewritten } from './body-text.ts';
import { type Segment, splitColumns, groupIntoSegments } from './columns.ts';
import { addFigures } from './figures.ts';
import { joinAcrossBreaks } from './flow.ts';
import { startsWithSuperscript, removeHeadersAndFooters } from './headers-footers.ts';
import { splitBefore, getCenterY, rotateSize, computeBoundingBox } from './geometry.ts';
import { assignHeadingLevels } from './headings.ts';
import { shrinkDropCaps, groupIntoLines } from './lines.ts';
import { removeLineNumbers } from './line-numbers.ts';
import { type Block, type BodyText, type Box, type RawPage, type Run } from './model.ts';
import { groupIntoBlocks } from './paragraphs.ts';
import { findAlignedTables } from './tables/aligned.ts';
import { linkContinuedTables } from './tables/continuation.ts';
import { extractRuledTables } from './tables/ruled.ts';
import { joinStrokes } from './tables/rules.ts';
import { removeWatermarks } from './watermarks.ts';

export interface Layout {
  /** Each page's blocks from top to bottom and column by column, headers and footers included. */
  pages: Block[][];
  /** The content blocks in reading order. */
  flow: Block[];
}

export function analyzeLayout(pages: RawPage[]): Layout {
  clearMonospaceIfTypewritten(pages);
  const body = measureBodyText(pages);
  const watermarks = pages.map((page) => removeWatermarks(page, body));
  const marginBlocks = removeHeadersAndFooters(pages, body);
  const contentBlocks = pages.map((page) => analyzePage(page, body));
  assignHeadingLevels(contentBlocks);
  linkContinuedTables(contentBlocks);
  return {
    flow: joinAcrossBreaks(contentBlocks, body),
    pages: contentBlocks.map((blocks, index) => {
      const isInTopHalf = (block: Block): boolean => block.y0 < rotateSize(pages[index]!, block.rotation).height / 2;
      return [
        ...watermarks[index]!,
        ...marginBlocks[index]!.filter(isInTopHalf),
        ...blocks,
        ...marginBlocks[index]!.filter((block) => !isInTopHalf(block)),
      ];
    }),
  };
}

function analyzePage(page: RawPage, body: BodyText): Block[] {
  const [mainLayer = { rotation: 0, runs: [] }, ...otherLayers] = page.layers;
  const blocks = analyzeRuns(mainLayer.runs, page.rules, body, rotateSize(page, mainLayer.rotation).height);
  addFigures(blocks, page.figures, body);
  for (const block of blocks) block.rotation = mainLayer.rotation;
  // Text in a secondary direction is a margin stamp or an axis label, so it is a caption regardless of font size.
  const rotatedBlocks = otherLayers.flatMap(({ runs, rotation }) =>
    analyzeRuns(runs, [], body, Infinity).map((block): Block => ({
      ...block,
      rotation,
      kind: block.kind === 'table' ? 'table' : 'caption',
    })),
  );
  return [...blocks, ...rotatedBlocks];
}

function analyzeRuns(runs: Run[], strokes: Box[], body: BodyText, height: number): Block[] {
  shrinkDropCaps(runs);
  const rules = joinStrokes(strokes);
  const { tables, remainingRuns } = extractRuledTables(runs, rules);
  const tableSegments = tables.map((table): Segment => ({
    ...computeBoundingBox([table]),
    runs: [],
    order: table.lines[0]!.runs[0]!.order,
    table,
  }));
  return splitColumns([...groupIntoSegments(removeLineNumbers(remainingRuns)), ...tableSegments], body.size).flatMap(
    (segments) => {
      const column = computeBoundingBox(segments);
      const sortedSegments = tables.length ? segments.toSorted((a, b) => getCenterY(a) - getCenterY(b)) : segments;
      const blocks = splitBefore(sortedSegments, (segment, group) => !!(segment.table ?? group[0]!.table)).flatMap(
        (group) =>
          group[0]!.table ??
          findAlignedTables(groupIntoLines(collectRuns(group)), rules.horizontal).flatMap((part) =>
            Array.isArray(part) ? groupIntoBlocks(part, column, body) : part,
          ),
      );
      markFootnotes(blocks, body, height);
      return blocks;
    },
  );
}

function collectRuns(segments: Segment[]): Run[] {
  const runs: Run[] = [];
  for (const segment of segments) for (const run of segment.runs) runs.push(run);
  return runs;
}

/** Marks as footnotes the small-font blocks at the end of a column, from the first one with a footnote marker. */
function markFootnotes(blocks: Block[], body: BodyText, height: number): void {
  const isSmall = (block: Block): boolean =>
    block.kind !== 'table' && block.lines[0]!.size < 0.95 * body.size && block.y0 > height / 2;
  const smallBlocks = blocks.slice(blocks.findLastIndex((block) => !isSmall(block)) + 1);
  const firstFootnoteIndex = smallBlocks.findIndex(
    ({ lines: [line] }) => startsWithSuperscript(line!) || /^(?:\d{1,3} ?\p{Lu}|[*∗†‡§])/u.test(line!.text),
  );
  if (firstFootnoteIndex < 0) return;
  for (const block of smallBlocks.slice(firstFootnoteIndex)) if (block.kind !== 'code') block.kind = 'footnote';
}
