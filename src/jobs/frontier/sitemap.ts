import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { promisify } from 'node:util';
import { constants, gunzip } from 'node:zlib';
import { Parser } from 'htmlparser2';
import { createFailure, type Failure, isRetryable, type Result } from '../../core/failure.ts';
import { decodeText } from '../../core/text-decoding.ts';
import { resolveHttpUrl } from '../../net/url.ts';

export interface SitemapPage {
  url: URL;
  /** The modification date or time, in ISO 8601 format. */
  lastmod?: string;
}

export interface SitemapReference {
  url: URL;
  /** True if robots.txt or a sitemap index lists it, and false for a default location. */
  isDeclared: boolean;
}

export interface Sitemap {
  pages: SitemapPage[];
  sitemaps: URL[];
}

/** Maximum number of sitemap files per crawl or map job. */
export const maxSitemaps = 2000;

/** The size limit of the sitemap protocol. */
const maxBytes = 50 * 2 ** 20;
const maxXmlDepth = 100;
const chunkLength = 2 ** 18;

/** The elements that describe one URL in a sitemap, a sitemap index, RSS and Atom, and their children to read. */
const recordFields = new Map([
  ['url', { location: 'loc', date: 'lastmod' }],
  ['sitemap', { location: 'loc', date: 'lastmod' }],
  ['item', { location: 'link', date: 'pubdate' }],
  ['entry', { location: 'link', date: 'updated' }],
]);
const rootTags = new Set(['urlset', 'sitemapindex', 'rss', 'rdf', 'feed']);

/** Returns the sitemaps to try: `robotsSitemaps`, and `sitemap.xml` in `root` and in `/`. */
export function listSitemapCandidates(root: URL, robotsSitemaps: string[]): SitemapReference[] {
  const declaredHrefs = new Set(resolveUrls(robotsSitemaps, root).map(String));
  const hrefs = declaredHrefs.union(new Set(resolveUrls(['sitemap.xml', '/sitemap.xml'], root).map(String)));
  return [...hrefs].map((href) => ({ url: new URL(href), isDeclared: declaredHrefs.has(href) }));
}

/** Returns true if `failure` may have withheld URLs. Most sites have no sitemap at a default location. */
export function isSitemapFailure(failure: Failure, isDeclared = false): boolean {
  return isDeclared || isRetryable(failure) || failure.targetStatus === 429;
}

/** Parses a sitemap or sitemap index: XML, RSS, Atom or one URL per line, optionally gzipped. */
export async function parseSitemap({ url, body }: { url: string; body: Uint8Array }): Promise<Result<Sitemap>> {
  let text;
  try {
    const options = { maxOutputLength: maxBytes, finishFlush: constants.Z_SYNC_FLUSH };
    const bytes = body[0] === 0x1f && body[1] === 0x8b ? await promisify(gunzip)(body, options) : Buffer.from(body);
    text = decodeText(bytes, { defaultEncoding: 'utf-8', prescanBytes: 1024 });
  } catch (error) {
    return createFailure('unsupported_content', `Cannot decode the sitemap: ${(error as Error).message}`);
  }
  const base = new URL(url);
  if (!/^\s*</.test(text)) {
    const urls = resolveUrls(text.match(/^[ \t]*https?:\S+/gim) ?? [], base);
    if (urls.length === 0 && text.trim()) return createFailure('unsupported_content', 'The sitemap contains no URL.');
    return { ok: true, pages: urls.map((pageUrl) => ({ url: pageUrl })), sitemaps: [] };
  }

  const result: Sitemap = { pages: [], sitemaps: [] };
  const openTags: string[] = [];
  let hasRootTag = false;
  let elementText = '';
  let locations: string[] = [];
  let lastmod: string | undefined;
  const parser = new Parser(
    {
      onopentag(name, { href, rel = 'alternate' }) {
        const tag = name.slice(name.indexOf(':') + 1).toLowerCase();
        if (tag === 'link' && openTags.at(-1) === 'entry' && href && rel === 'alternate') locations.push(href);
        hasRootTag ||= rootTags.has(tag);
        openTags.push(tag);
        elementText = '';
      },
      ontext(chunk) {
        elementText += chunk;
      },
      onclosetag() {
        const tag = openTags.pop()!;
        // Check the parent, because `image` and `video` elements also contain a `loc`.
        const parentFields = recordFields.get(openTags.at(-1)!);
        if (tag === parentFields?.location) locations.push(elementText);
        else if (tag === parentFields?.date) lastmod = parseDate(elementText.trim());
        else if (recordFields.has(tag) && !parentFields && locations.length > 0) {
          for (const location of resolveUrls(locations, base)) {
            if (tag === 'sitemap') result.sitemaps.push(location);
            else result.pages.push({ url: location, lastmod });
          }
          locations = [];
          lastmod = undefined;
        }
      },
    },
    { xmlMode: true },
  );
  for (let start = 0; start < text.length; start += chunkLength) {
    parser.write(text.slice(start, start + chunkLength));
    if (openTags.length > maxXmlDepth) {
      return createFailure(
        'unsupported_content',
        `The sitemap's XML depth is ${openTags.length} (limit: ${maxXmlDepth}).`,
      );
    }
    await yieldToEventLoop();
  }
  if (!hasRootTag && result.pages.length + result.sitemaps.length === 0)
    return createFailure('unsupported_content', 'The document is not a sitemap, an RSS feed or an Atom feed.');
  return { ok: true, ...result };
}

/** Returns an ISO 8601 date unchanged, converts the RFC 822 date of RSS, and returns undefined for any other text. */
function parseDate(text: string): string | undefined {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) return undefined;
  if (/^\d{4}(?:-\d\d){0,2}(?:[T ]\d\d:[\d:.]+(?:Z|[+-][\d:]+)?)?$/.test(text)) return text.replace(' ', 'T');
  return /\d [a-z]{3} \d{2,4} \d\d:/i.test(text) ? date.toISOString() : undefined;
}

function resolveUrls(references: string[], base: URL): URL[] {
  return references.flatMap((reference) => {
    const trimmedReference = reference.trim();
    if (!trimmedReference) return [];
    const result = resolveHttpUrl(trimmedReference, base);
    return result.ok ? [result.url] : [];
  });
}
