import type { PageContext } from './page-analysis.ts';

const forumType = {
  declared: /Discussion|QAPage|SocialMediaPosting/,
  url: /forum|\b(?:threads?|topics?|viewtopic|showthread|questions|discuss\w*|community|comments|issues|t)\b/,
};

/** Evidence for each page type, in the schema.org and Open Graph types, and in the URL. */
const pageTypes = [
  { declared: /Article|BlogPosting|Recipe/i, url: /\b(?:blogs?|news|arti[ck]\w+|posts?|story|20\d\d)\b/ },
  { declared: /Product/i, url: /\b(?:produ[ck]t|products\/.|dp|item|p)\b/ },
  { declared: /ItemList|Collection/, url: /\b(?:collections?|categor\w+|shop|tags?|search|c)\b/ },
  forumType,
  { declared: /Service|Business/, url: /\b(?:services?|solutions?|features|pricing)\b/ },
  { declared: /TechArticle|APIReference/, url: /\b(?:docs?|documentation|manual|reference|api|wiki)\b/ },
];

/** Returns the features that indicate the type of the page: article, product, listing, forum, service or manual. */
export function computePageTypeFeatures({ url, metadata, jsonLdNodes }: PageContext): number[] {
  const declaredTypes =
    jsonLdNodes.map((jsonLdNode) => String(jsonLdNode['@type'])).join() + String(metadata.tags['og:type']);
  const { hostname, pathname } = parseLocation(url);
  const segments = pathname.split('/').filter(Boolean);
  const location = `${hostname}${pathname}`.toLowerCase();
  return [
    segments.length,
    segments.at(-1)?.split(/[-_]/).length ?? 0,
    Number('article:published_time' in metadata.tags || jsonLdNodes.some((node) => 'author' in node)),
    ...pageTypes.map((type) => 2 * Number(type.declared.test(declaredTypes)) + Number(type.url.test(location))),
  ];
}

/**
 * Returns whether the metadata declares a news article or a blog post, and nothing indicates a forum or a live blog.
 * `og:type` is no evidence, because many sites set it to `article` on every page.
 */
export function isDeclaredArticle({ url, metadata, jsonLdNodes }: PageContext): boolean {
  const declaredTypes = jsonLdNodes.map((jsonLdNode) => String(jsonLdNode['@type'])).join();
  if (declaredTypes.includes('LiveBlogPosting')) return false;
  const { hostname, pathname } = parseLocation(url);
  if (forumType.declared.test(declaredTypes) || forumType.url.test(`${hostname}${pathname}`.toLowerCase()))
    return false;
  return /(?:\b|News)Article|BlogPosting/.test(declaredTypes) || 'article:published_time' in metadata.tags;
}

/**
 * Returns the host and the path of `url`, without an index file name or path parameters. The aliases of one page must
 * give the same content, because a crawl detects duplicates by comparing it.
 */
function parseLocation(url: string | undefined): { hostname: string; pathname: string } {
  const { hostname, pathname } = URL.parse(url ?? '') ?? { hostname: '', pathname: '/a/b' };
  return {
    hostname: hostname.replace(/^www\./, ''),
    pathname: pathname.replace(/;[^/]*/g, '').replace(/\/(?:(?:index|default)\.(?:html?|php|aspx?))?$/i, ''),
  };
}
