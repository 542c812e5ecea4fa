import { unescape } from 'node:querystring';
import type { Content } from '../core/content.ts';
import type { Result } from '../core/failure.ts';
import {
  defaultExtractOptions,
  defaultReadOptions,
  type DerivedOptions,
  type ExtractOptions,
  type ReadOptions,
} from '../core/options.ts';
import { listWarnings } from '../core/warning.ts';
import { type Heading, listHeadings } from '../extract/chunks/outline.ts';
import type { ReadContext, ReadService } from '../pipeline/read-service.ts';
import { slicePage, type TruncatedPageCache } from './page-slices.ts';
import type { ScrapeArguments, ToolPage } from './schemas.ts';

const maxListedHeadings = 60;

export function buildPassageReadOptions(
  passages: DerivedOptions['passages'],
  extract: Partial<ExtractOptions> = {},
): ReadOptions {
  return {
    ...defaultReadOptions,
    extract: { ...defaultExtractOptions, ...extract, extras: ['anchors'] },
    derived: { passages },
  };
}

/** Implements `web_scrape`. A call with `offset` above 0 costs no credits while the page is in `truncatedPageCache`. */
export async function scrapePage(
  readService: ReadService,
  truncatedPageCache: TruncatedPageCache,
  context: ReadContext,
  args: ScrapeArguments,
): Promise<Result<{ page: ToolPage & { json?: unknown }; credits: number; notes: string[] }>> {
  const { url, query, mode, keep, json, max_chars: maxChars } = args;
  const variant = mode === 'main' && keep.length === 0 ? undefined : JSON.stringify([mode, keep]);
  const pageKey = { caller: context.caller, url, variant };
  const listOffsetNotes = (page: ToolPage): string[] =>
    args.offset && !page.content ? ['offset is past the end of the page, so there is no more to read.'] : [];
  const cachedPage = args.offset && !json ? await truncatedPageCache.getPage(pageKey) : undefined;
  if (cachedPage) {
    const page = slicePage(cachedPage, args.offset!, maxChars);
    return { ok: true, page, credits: 0, notes: listOffsetNotes(page) };
  }

  const options = { ...buildPassageReadOptions({ query, maxChars }, { mode, keep }), llm: json && { json } };
  const result = await readService.readPage(context, url, options);
  if (!result.ok) return result;
  const { finalUrl, content } = result.page;
  const { title, markdown, passages } = content;
  const notes = listWarnings(content).map(({ message }) => message);
  if (json) {
    const page = { url: finalUrl, title, content: '', truncated: false, json: content.json };
    return { ok: true, page, credits: result.credits, notes };
  }
  const isLong = markdown.length > maxChars;
  if (args.offset) notes.push('The page was read anew. If it has changed, this may not join up with the earlier part.');
  if (query && isLong && passages === undefined)
    notes.push('No word of query occurs in the page, so this is its start.');
  const fragmentOffset = isLong && !query && args.offset === undefined ? findFragmentOffset(content, finalUrl) : 0;
  if (fragmentOffset > 0)
    notes.push(`This starts at the URL's fragment, at offset ${fragmentOffset}. Pass offset 0 for the start.`);

  const fullPage = { url: finalUrl, title, markdown, passages };
  const page = await truncatedPageCache.sliceAndCachePage(pageKey, fullPage, args.offset ?? fragmentOffset, maxChars);
  if (isLong && !args.offset && passages === undefined) page.headings = selectTopHeadings(await listHeadings(markdown));
  return { ok: true, page, credits: result.credits, notes: [...notes, ...listOffsetNotes(page)] };
}

function findFragmentOffset({ anchors = [] }: Content, url: string): number {
  const fragment = unescape(new URL(url).hash.slice(1));
  return anchors.find(({ id }) => id === fragment)?.offset ?? 0;
}

/** Drops the deepest levels, and then samples evenly, until at most `maxListedHeadings` remain. */
function selectTopHeadings(headings: Heading[]): Heading[] {
  let topHeadings = headings;
  for (let level = 6; topHeadings.length > maxListedHeadings; level--) {
    const shallowerHeadings = topHeadings.filter((heading) => heading.level < level);
    if (shallowerHeadings.length < 5) break;
    topHeadings = shallowerHeadings;
  }
  const step = Math.ceil(topHeadings.length / maxListedHeadings);
  return topHeadings.filter((_, index) => index % step === 0);
}
