import type { Anchor, Content, Link } from '../../core/content.ts';
import { createFailure } from '../../core/failure.ts';
import type { ExtractOptions } from '../../core/options.ts';
import type { PdfContent } from '../../core/pdf-content.ts';
import { buildExtras, findTitle, needsTree } from '../document-fields.ts';
import type { Extraction } from '../extraction.ts';
import { type MarkdownFragment, serializeBlocks } from './serialize.ts';
import { splitBefore } from './geometry.ts';
import { Dehyphenator } from './hyphens.ts';
import { KoreanSpacing } from './korean.ts';
import { analyzeLayout } from './layout.ts';
import { createLine } from './lines.ts';
import type { Block, RawDocument, RawPage } from './model.ts';
import { describeProblems, sortByReadingOrder, buildPageBlocks, buildPageMarkdown } from './report.ts';

/** Default titles that authoring programs write if the author sets none. */
const placeholderTitlePattern =
  /^(?:untitled|document\d*|about:blank|microsoft \w+ - .*|powerpoint presentation|.*\.(?:docx?|dvi|tex|pdf|indd|qx[dp]|pptx?|xlsx?|rtf|odt|ps))$/i;

export function buildExtraction(document: RawDocument, options: ExtractOptions): Extraction {
  const warning = describeProblems(document.pages);
  const wasSkippedByOcr = ({ problem }: RawPage): boolean => problem === 'ocr_limit' || problem === 'ocr_time';
  const pages = document.pages.slice(0, document.pages.findLastIndex((page) => !wasSkippedByOcr(page)) + 1);
  const layout = analyzeLayout(pages);
  const context = {
    dehyphenator: new Dehyphenator(layout.flow),
    koreanSpacing: new KoreanSpacing(layout.flow),
    links: options.links,
  };
  const extras = new Set(options.extras);
  const { markdown, root, fragments } = serializeBlocks(layout.flow, context, needsTree(extras));
  if (!markdown) {
    const ocrTimedOut = document.pages.some((page) => page.problem === 'ocr_time');
    const pageRangeSuffix =
      document.pages.length < document.totalPages ? ` in the first ${document.pages.length} pages (maxPages)` : '';
    return createFailure(
      ocrTimedOut ? 'fetch_timeout' : 'unsupported_content',
      `The PDF has no readable text${pageRangeSuffix}. ${warning ?? ''}`.trim(),
    );
  }

  const pdf: PdfContent = { numPages: pages.length, totalPages: document.totalPages, ...(warning && { warning }) };
  const orderedPages =
    options.pdf.pages || options.pdf.blocks ? layout.pages.map((blocks) => sortByReadingOrder(blocks, fragments)) : [];
  if (options.pdf.pages)
    pdf.pages = orderedPages.map((blocks, index) => ({
      pageNumber: index + 1,
      markdown: findTableHeader(blocks, fragments) + buildPageMarkdown(blocks, fragments),
    }));
  if (options.pdf.blocks)
    pdf.blocks = orderedPages.map((blocks, index) =>
      buildPageBlocks(pages[index]!, index + 1, blocks, fragments, context),
    );

  const metadataTitle = document.title && !placeholderTitlePattern.test(document.title) ? document.title : undefined;
  const title = metadataTitle ?? findTitle(root);
  const content: Content = { mediaType: 'application/pdf', title, markdown, metadata: document.metadata, pdf };

  Object.assign(content, buildExtras(root, extras));
  if (extras.has('links') || extras.has('linkContext'))
    content.links = collectLinks(pages, layout.pages.flat(), extras.has('linkContext'));
  if (extras.has('anchors')) content.anchors = collectPageAnchors(layout.pages, fragments);
  return { ok: true, content, staticReason: 'document' };
}

/** Returns the header of the table that a page's `blocks` continue, which the page's own Markdown needs, or ''. */
function findTableHeader(blocks: Block[], fragments: Map<Block, MarkdownFragment>): string {
  return blocks.flatMap((block) => fragments.get(block) ?? [])[0]?.tableHeader ?? '';
}

/**
 * Returns a `page=N` anchor at each offset where the Markdown moves to another page. A page has a second anchor if its
 * footnotes or tables were deferred until after a paragraph that ends on the next page.
 */
function collectPageAnchors(pages: Block[][], fragments: Map<Block, MarkdownFragment>): Anchor[] {
  return pages
    .flatMap((blocks, index) =>
      blocks.flatMap((block) => {
        const fragment = fragments.get(block);
        return fragment ? { offset: fragment.start, id: `page=${index + 1}` } : [];
      }),
    )
    .sort((a, b) => a.offset - b.offset)
    .filter((anchor, index, anchors) => anchor.id !== anchors[index - 1]?.id);
}

function collectLinks(pages: RawPage[], blocks: Block[], withContext: boolean): Link[] {
  const links = new Map<string, Link>();
  for (const line of blocks.flatMap((block) => block.lines)) {
    for (const runs of splitBefore(line.runs, (run, group) => run.link !== group[0]!.link)) {
      const url = runs[0]!.link;
      if (url && !links.has(url))
        links.set(url, { url, text: createLine(runs).text, ...(withContext && { context: line.text }) });
    }
  }
  for (const url of pages.flatMap((page) => page.links)) links.getOrInsert(url, { url, text: '' });
  return [...links.values()].filter(({ url }) => url.startsWith('http'));
}
