import type { Metadata } from '../../core/content.ts';
import type { DocumentIndex } from './document-index.ts';
import { findClosest, getRawText, collapseWhitespace, getNormalizedText } from './tree.ts';
import { isWebUrl, type UrlResolver } from './urls.ts';

/** A JSON-LD object. */
export type JsonLdNode = Record<string, unknown>;

/** Returns the top-level objects and `@graph` members of the page's JSON-LD scripts. */
export function parseJsonLd({ scripts }: DocumentIndex): JsonLdNode[] {
  const jsonLdNodes: JsonLdNode[] = [];
  for (const script of scripts) {
    if (script.attrs.type?.toLowerCase() !== 'application/ld+json') continue;
    try {
      for (const topLevelValue of [JSON.parse(getRawText(script)) as JsonLdNode | null].flat()) {
        for (const jsonLdNode of [topLevelValue?.['@graph'] ?? topLevelValue].flat())
          if (isJsonLdNode(jsonLdNode)) jsonLdNodes.push(jsonLdNode);
      }
    } catch {
      // Ignore invalid JSON-LD: it is common, and extraction does not depend on it.
    }
  }
  return jsonLdNodes;
}

function isJsonLdNode(value: unknown): value is JsonLdNode {
  return typeof value === 'object' && value !== null;
}

export function extractMetadata(
  documentIndex: DocumentIndex,
  jsonLdNodes: JsonLdNode[],
  resolveUrl: UrlResolver,
): { title: string | null; metadata: Metadata } {
  const tags = new Map<string, string[]>();
  for (const { attrs } of documentIndex.metas) {
    const name = attrs.name ?? attrs.property ?? attrs.itemprop;
    if (name && attrs.content !== undefined) tags.getOrInsert(name, []).push(attrs.content.trim());
  }
  const valuesByLowerCaseName = new Map([...tags].map(([name, values]) => [name.toLowerCase(), values[0]]));
  const getMetaContent = (...tagNames: string[]): string | undefined =>
    tagNames.map((name) => valuesByLowerCaseName.get(name)).find(Boolean);
  const getJsonLdProperty = (name: string): string | undefined =>
    jsonLdNodes.map((jsonLdNode) => getJsonLdName(jsonLdNode[name])).find(Boolean);
  const getLinkUrl = (rel: string): string | undefined => {
    const url = resolveUrl(
      documentIndex.links.find((node) => node.attrs.rel?.toLowerCase().split(/\s+/).includes(rel))?.attrs.href,
    );
    return isWebUrl(url) ? url : undefined;
  };
  const fields = {
    description: getMetaContent('description', 'og:description', 'twitter:description'),
    language:
      documentIndex.html?.attrs.lang ||
      documentIndex.html?.attrs['xml:lang'] ||
      getMetaContent('language', 'dc.language'),
    author:
      getMetaContent('author', 'citation_author', 'dc.creator') ??
      getJsonLdProperty('author') ??
      getMetaContent('article:author'),
    published:
      getMetaContent('article:published_time') ??
      getJsonLdProperty('datePublished') ??
      getMetaContent('datepublished', 'date', 'dc.date'),
    siteName: getMetaContent('og:site_name', 'application-name') ?? getJsonLdProperty('publisher'),
    canonicalUrl: getLinkUrl('canonical'),
    favicon: getLinkUrl('icon'),
  };
  return {
    title:
      (documentIndex.title && getNormalizedText(documentIndex.title)) ||
      getMetaContent('og:title', 'twitter:title') ||
      null,
    metadata: {
      ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value)),
      tags: Object.fromEntries(
        [...tags].map(([name, values]) => [name, values.length > 1 ? values : (values[0] ?? '')]),
      ),
    },
  };
}

function getJsonLdName(value: unknown): string | undefined {
  const firstValue: unknown = Array.isArray(value) ? value[0] : value;
  const name = isJsonLdNode(firstValue) ? firstValue.name : firstValue;
  return typeof name === 'string' ? collapseWhitespace(name) : undefined;
}

/**
 * Returns the target URL and delay of the first meta refresh to another page. The caller decides by `delaySeconds`
 * whether it is a redirect: a long delay means that the page has content of its own.
 */
export function getMetaRefresh(
  { metas }: DocumentIndex,
  resolveUrl: UrlResolver,
  pageUrl = '',
): { url: string; delaySeconds: number } | undefined {
  for (const meta of metas) {
    if (meta.attrs['http-equiv']?.trim().toLowerCase() !== 'refresh') continue;
    if (findClosest(meta, ({ tag }) => tag === 'noscript' || tag === 'template')) continue;
    const [, delaySeconds, target] =
      /^([\d.]+)[\s;,]+(?:url\s*=\s*)?(.+)$/is.exec(meta.attrs.content?.trim() ?? '') ?? [];
    const url = resolveUrl(target?.replace(/^(['"])(.*?)(?:\1.*)?$/s, '$2'));
    if (isWebUrl(url) && url.split('#')[0] !== URL.parse(pageUrl)?.href.split('#')[0])
      return { url, delaySeconds: Number(delaySeconds) };
  }
  return undefined;
}
