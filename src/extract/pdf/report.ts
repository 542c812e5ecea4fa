import type { PdfBlock, PdfBlockType, PdfPageBlocks } from '../../core/pdf-content.ts';
import { documentLimits } from '../document-limits.ts';
import type { MarkdownFragment } from './serialize.ts';
import { splitBefore, rotateBox, rotateSize } from './geometry.ts';
import type { Block, BlockKind, PageProblem, RawPage } from './model.ts';
import { serializeNode, createBlockNode } from './nodes.ts';
import type { InlineContext } from './inline.ts';

const pixelsPerPoint = 200 / 72;

const problemDescriptions: Record<PageProblem, string> = {
  damaged: 'damaged',
  unmapped_text: 'set in fonts that do not say which characters they show',
  ocr_limit: `scanned, and past the limit of ${documentLimits.ocrPages} pages for OCR`,
  ocr_time: 'scanned, with no time left for OCR (a longer timeout reads more)',
  ocr_unsure: 'scanned, with text that OCR could not read (LEAFMILL_OCR_LANGUAGES adds languages)',
  ocr_language:
    'scanned, in a language that is not installed, so accents may be wrong (LEAFMILL_OCR_LANGUAGES adds languages)',
};

export function describeProblems(pages: RawPage[]): string | undefined {
  const indicesByProblem = Map.groupBy(pages.keys(), (index) => pages[index]!.problem);
  const sentences = [...indicesByProblem].flatMap(([problem, indices]) => {
    if (!problem) return [];
    const ranges = splitBefore(indices, (index, range) => index > range.at(-1)! + 1).map((range) =>
      [...new Set([range[0]! + 1, range.at(-1)! + 1])].join('-'),
    );
    const pageList = ranges.slice(0, 10).join(', ') + (ranges.length > 10 ? ' and others' : '');
    return indices.length > 1
      ? `Pages ${pageList} are ${problemDescriptions[problem]}.`
      : `Page ${pageList} is ${problemDescriptions[problem]}.`;
  });
  return sentences.join(' ') || undefined;
}

/** Sorts a page's `blocks` by their offset in the Markdown. Blocks that are not in the Markdown keep their index. */
export function sortByReadingOrder(blocks: Block[], fragments: Map<Block, MarkdownFragment>): Block[] {
  const serializedBlocks = blocks
    .filter((block) => fragments.has(block))
    .sort((a, b) => fragments.get(a)!.start - fragments.get(b)!.start);
  let nextIndex = 0;
  return blocks.map((block) => (fragments.has(block) ? serializedBlocks[nextIndex++]! : block));
}

export function buildPageMarkdown(blocks: Block[], fragments: Map<Block, MarkdownFragment>): string {
  return blocks
    .flatMap((block) => fragments.get(block) ?? [])
    .map(({ content, separator }, index) => (index ? separator + content : content))
    .join('');
}

export function buildPageBlocks(
  page: RawPage,
  pageNumber: number,
  blocks: Block[],
  fragments: Map<Block, MarkdownFragment>,
  context: InlineContext,
): PdfPageBlocks {
  const items = blocks.map((block, readingOrder): PdfBlock => {
    const fragment = fragments.get(block);
    const confidences = block.lines.flatMap((line) => line.runs.flatMap((run) => run.confidence ?? []));
    const ocr = confidences.length
      ? roundFraction(confidences.reduce((sum, confidence) => sum + confidence) / confidences.length)
      : null;
    const { x0, y0, x1, y1 } = rotateBox(block, rotateSize(page, block.rotation), -block.rotation);
    return {
      id: `p${pageNumber}.b${readingOrder}`,
      type: getBlockType(block.kind),
      label: block.kind,
      content: fragment?.content ?? serializeNode(createBlockNode(block, context)),
      readingOrder,
      bbox: [
        roundFraction(x0 / page.width),
        roundFraction(y0 / page.height),
        roundFraction(x1 / page.width),
        roundFraction(y1 / page.height),
      ],
      markdownSpan: fragment ? [fragment.start, fragment.start + fragment.content.length] : null,
      source: ocr === null ? 'native_text' : 'full_page',
      confidence: { layout: null, ocr },
    };
  });
  const hasText = items.some((item) => item.markdownSpan);
  const incompleteStatus = hasText ? 'partial' : 'failed';
  return {
    pageNumber,
    width: Math.round(page.width * pixelsPerPoint) || null,
    height: Math.round(page.height * pixelsPerPoint) || null,
    status: page.problem ? incompleteStatus : 'ok',
    items,
  };
}

function getBlockType(kind: BlockKind): PdfBlockType {
  return kind === 'paragraph' || kind === 'list_item' || kind === 'code' || kind === 'footnote' ? 'text' : kind;
}

function roundFraction(fraction: number): number {
  return Math.round(Math.min(1, Math.max(0, fraction)) * 1e4) / 1e4;
}
