import type { Metadata } from './core/content.ts';
import { createFailure, type Failure } from './core/failure.ts';
import { defaultExtractOptions, type ExtractOptions } from './core/options.ts';
import { listWarnings, type Warning } from './core/warning.ts';
import { extractHtml } from './extract/html/page.ts';
import { limits, createTooLargeFailure } from './extract/limits.ts';
import type { Leafmill, LeafmillOptions } from './library/types.ts';

export { LeafmillError } from './library/error.ts';
export type * from './library/types.ts';
export type { Failure, Metadata };

/** Starts Leafmill in this process. Its code is loaded by this call, so that importing `extract` stays light. */
export async function createLeafmill(options: LeafmillOptions = {}): Promise<Leafmill> {
  return (await import('./library/leafmill.ts')).startLeafmill(options);
}

export interface Options extends Partial<Pick<ExtractOptions, 'mode' | 'keep' | 'remove' | 'links' | 'images'>> {
  /** The page's absolute URL. Without it, relative links are written as plain text. */
  url?: string;
}

export interface Page {
  markdown: string;
  /** The same content as `markdown`, without markup. */
  text: string;
  title: string | null;
  /** The absolute URLs that the whole page links to. */
  links: string[];
  metadata: Metadata;
  /** Empty unless a "Load more" control or a next page has more content. */
  warnings: Warning[];
  /** True if scripts would add the main content. `markdown` then has only the content of the static HTML. */
  needsBrowser: boolean;
  /** The reason code for `needsBrowser`, such as `empty_shell` or `content_in_html`. */
  reason?: string;
  /** The target URL, if the page is a meta refresh redirect. */
  redirect?: string;
  /** Set if extraction failed, for example on a bot challenge or an invalid selector. */
  failure?: Failure;
}

/** Extracts the main content of a page from its HTML. It runs no scripts and makes no requests. */
export function extract(html: string, options: Options = {}): Page {
  if (typeof html !== 'string')
    throw new TypeError(`extract() takes \`html\` as a string, but received type ${typeof html}.`);
  const { url, mode = 'main', keep = [], remove = [], links = true, images = true } = options;
  if (!['main', 'article', 'full'].includes(mode))
    throw new TypeError(`\`mode\` must be "main", "article" or "full", but received ${JSON.stringify(mode)}.`);
  const emptyPage: Page = {
    markdown: '',
    text: '',
    title: null,
    links: [],
    metadata: { tags: {} },
    warnings: [],
    needsBrowser: false,
  };
  if (url && !URL.canParse(url))
    return {
      ...emptyPage,
      failure: createFailure('invalid_url', `\`url\` must be an absolute URL, but received ${JSON.stringify(url)}.`)
        .failure,
    };
  if (html.length > limits.maxBytes) return { ...emptyPage, failure: createTooLargeFailure().failure };

  const result = extractHtml(html, {
    url: url || undefined,
    options: { ...defaultExtractOptions, mode, keep, remove, links, images, extras: ['text', 'links'] },
  });
  if ('redirect' in result) return { ...emptyPage, redirect: result.redirect };
  if (!result.ok) return { ...emptyPage, failure: result.failure };
  const { content } = result;
  return {
    markdown: content.markdown,
    text: content.text ?? '',
    title: content.title,
    links: content.links?.map((link) => link.url) ?? [],
    metadata: content.metadata,
    warnings: listWarnings(content),
    needsBrowser: result.needsBrowser !== undefined,
    reason: result.needsBrowser ?? result.staticReason,
  };
}
