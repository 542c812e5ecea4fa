import { alignToCodePoint } from '../../core/code-points.ts';
import { type Content, computeContentHash } from '../../core/content.ts';
import type { Page } from '../../core/page.ts';
import { listWarnings, type Warning } from '../../core/warning.ts';
import { serializePageFiles, type FileUrlSigner } from '../files.ts';

export interface ContentRange {
  offset?: number;
  maxChars?: number;
}

export interface SerializedPage extends Record<string, unknown> {
  url: string;
  final_url: string;
  title: string | null;
  content: string;
  total_chars: number;
  next_offset: number | null;
  warnings: Warning[];
}

function serializeStructuredOutput({ chunks, tables, structuredData, data, json, summary, answer }: Content): object {
  return {
    chunks: chunks?.map(({ content, headingPath, tokenCount, start, end, url }, index) => ({
      index,
      content,
      heading_path: headingPath,
      token_count: tokenCount,
      start,
      end,
      url,
    })),
    tables,
    structured_data: structuredData && { json_ld: structuredData.jsonLd, microdata: structuredData.microdata },
    data,
    json,
    summary,
    answer,
  };
}

export function serializePage(
  url: string,
  page: Page,
  credits: number,
  { offset = 0, maxChars = Infinity }: ContentRange,
  signFileUrl: FileUrlSigner,
): SerializedPage {
  const { markdown, title, mediaType, metadata, text, html, rawHtml, links, images, pdf } = page.content;
  const { siteName, canonicalUrl, ...otherMetadata } = metadata;
  const start = alignToCodePoint(markdown, offset);
  let end = alignToCodePoint(markdown, Math.min(offset + maxChars, markdown.length));
  // Return at least one surrogate pair, so that `next_offset` advances when `maxChars` is 1.
  if (end === start && start < markdown.length) end += 2;
  const { passages } = page.content;
  const truncated = end < markdown.length || passages !== undefined;
  const fetchedAt = page.fetchedAt ?? page.cachedAt;
  return {
    url,
    final_url: page.finalUrl,
    title,
    content: passages ?? markdown.slice(start, end),
    truncated,
    total_chars: markdown.length,
    next_offset: truncated && passages === undefined ? end : null,
    passages: passages === undefined ? undefined : true,
    content_hash: computeContentHash(page.content),
    fetched_at: fetchedAt === undefined ? null : new Date(fetchedAt).toISOString(),
    change: page.change?.status,
    previous_url: page.change?.previousUrl,
    warnings: listWarnings(page.content),
    rendered: page.rendered,
    engine: page.rendered ? (page.engine ?? 'chromium') : undefined,
    reason: page.reason,
    credits,
    cached: page.cachedAt !== undefined,
    status: page.status,
    content_type: mediaType,
    metadata: { ...otherMetadata, site_name: siteName, canonical_url: canonicalUrl },
    text,
    html,
    raw_html: rawHtml,
    links,
    images,
    pdf,
    ...serializeStructuredOutput(page.content),
    ...serializePageFiles(page, signFileUrl),
  };
}
