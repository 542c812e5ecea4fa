import type { Content } from '../../core/content.ts';

/** Firecrawl's metadata field names, keyed by lowercase meta tag name. */
const fieldsByTagName = new Map(
  Object.entries({
    keywords: 'keywords',
    robots: 'robots',
    'og:title': 'ogTitle',
    'og:description': 'ogDescription',
    'og:url': 'ogUrl',
    'og:image': 'ogImage',
    'og:audio': 'ogAudio',
    'og:determiner': 'ogDeterminer',
    'og:locale': 'ogLocale',
    'og:locale:alternate': 'ogLocaleAlternate',
    'og:site_name': 'ogSiteName',
    'og:video': 'ogVideo',
    'dcterms.created': 'dcTermsCreated',
    'dc.date.created': 'dcDateCreated',
    'dc.date': 'dcDate',
    'dcterms.type': 'dcTermsType',
    'dc.type': 'dcType',
    'dcterms.audience': 'dcTermsAudience',
    'dcterms.subject': 'dcTermsSubject',
    'dc.subject': 'dcSubject',
    'dc.description': 'dcDescription',
    'dcterms.keywords': 'dcTermsKeywords',
    'article:modified_time': 'modifiedTime',
    'article:published_time': 'publishedTime',
    'article:tag': 'articleTag',
    'article:section': 'articleSection',
  }),
);

/** Server-set fields that a page's meta tags must not override, including the Python SDK's snake_case spellings. */
const reservedFieldPattern =
  /^(?:title|description|language|favicon|url|error|(?:source_?url|status_?code|scrape_?id|(?:num|total)_?pages|content_?type|proxy_?used|cache_?state|cached_?at|credits_?used|og_?locale_?alternate|concurrency\w*))$/i;

/** Returns the metadata that the page declares: its meta tags, title, description, language and favicon. */
export function serializePageMetadata({ title, metadata }: Content): Record<string, unknown> {
  const entries: [string, unknown][] = [];
  for (const [name, value] of Object.entries(metadata.tags)) {
    if (!reservedFieldPattern.test(name)) entries.push([name, value]);
    const field = fieldsByTagName.get(name.toLowerCase());
    if (!field) continue;
    if (field === 'ogLocaleAlternate') entries.push([field, [value].flat()]);
    else if (field === 'keywords' || typeof value === 'string') entries.push([field, value]);
    else entries.push([field, value[0]]);
  }
  const { description, language, favicon } = metadata;
  return Object.assign(Object.fromEntries(entries), { title: title ?? undefined, description, language, favicon });
}
