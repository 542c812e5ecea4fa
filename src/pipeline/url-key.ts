import { normalizePercentEncoding } from '../net/url.ts';

/** Tracking parameters, which identify the traffic source and do not affect the content. */
const trackingParameter =
  /^(?:utm_\w*|[dg]clid|gclsrc|[gw]braid|gad_source|fbclid|msclkid|[ty]t?clid|twclid|igshid|mc_[ce]id|_ga|_gl|_hs(?:enc|mi)|mkt_tok|srsltid|ref_src|(?:pk|mtm)_(?:campaign|cpn|source|medium|kwd|keyword|content|cid|vid|group|placement))=/i;
const sessionParameter = /^(?:phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)=/i;
/** A parameter that can be a session ID or a content ID. Only the content of its pages shows which. */
const ambiguousSessionParameter =
  /(?<=[?&])(?:s|sid|sess|sessid|session|session[_-]?id)=(?:[\da-f-]{36}|(?=[a-z]*\d)[a-z\d]{16,})(?![\w%-])/gi;
const pathSessionId = /;(?:jsessionid|phpsessid|sid)=[^/]*|\/\(S\(\w+\)\)/gi;
const indexFilename = /\/(?:(?:index|default)\.(?:html?|php|aspx?)|readme(?:\.md)?)?$/i;

/** Returns the route of a single-page app, such as `/guide` for `#/guide` or `#!/guide`, or `''` for a plain anchor. */
export function getHashRoute({ hash }: URL): string {
  // Within a route, `?id=` and a second `#` introduce an anchor.
  return /^#[/!]/.test(hash) ? hash.replace(/^#!?\/?/, '/').replace(/(?:\?id=[^&]*|#.*)$/, '') : '';
}

/** Returns `url` without its anchor. A hash route is preserved. */
export function stripAnchor(url: URL): string {
  return url.href.split('#', 1)[0] + (getHashRoute(url) && `#${getHashRoute(url)}`);
}

/** Returns the URL to fetch for `link`, without credentials, anchor and tracking parameters. */
export function normalizeUrl(link: URL, ignoreQuery = false): URL {
  const url = new URL(link.origin + link.pathname);
  if (!ignoreQuery) url.search = getContentParameters(link).join('&');
  const route = getHashRoute(link);
  if (route) url.hash = link.hash.startsWith('#!') ? link.hash : route;
  return url;
}

/** Returns the host without `www.`, because sites rarely serve different content on the two hosts. */
export function getHostWithoutWww({ host }: URL): string {
  return host.replace(/^www\./, '');
}

/**
 * Returns the deduplication key: equal keys identify the same page. Its hash is stored, so the output must not change.
 */
export function computeUniqueKey(url: URL, ignoreQuery = false): string {
  const query = ignoreQuery ? [] : getContentParameters(url).filter((pair) => !sessionParameter.test(pair));
  const route = getHashRoute(url).replace(/^\/$/, '');
  return normalizePercentEncoding(
    `${getHostWithoutWww(url)}${url.pathname.replace(pathSessionId, '')}?${query.toSorted().join('&')}#${route}`,
  );
}

/** Removes the parameters that may be session IDs from the URLs in `text`. */
export function stripSessionTokens(text: string): string {
  return text.replace(ambiguousSessionParameter, '');
}

/** Returns a coarser key: URLs with equal keys are duplicates only if their content is also equal. */
export function computeSimilarityKey(url: URL): string {
  const path = url.pathname
    .replace(pathSessionId, '')
    .replace(indexFilename, '')
    .split('/')
    .filter(Boolean)
    .map((segment) => (/^[\w-]{16,}$/.test(segment) && /\d/.test(segment) ? '*' : segment));
  return `${getHostWithoutWww(url)}/${path.join('/').toLowerCase()}#${getHashRoute(url).replace(indexFilename, '')}`;
}

function getContentParameters({ search }: URL): string[] {
  return search
    .slice(1)
    .split('&')
    .filter((pair) => pair && !trackingParameter.test(pair));
}
