import robotsParser from 'robots-parser';
import { getPathAndQuery, normalizePercentEncoding } from '../url.ts';

export interface RobotsRule {
  isAllowed: boolean;
  pattern: string;
  /** The substrings of `pattern` between wildcards. */
  literals: string[];
}

/** Maximum character comparisons per URL, which take tens of milliseconds. */
const maxComparisonCount = 20_000_000;

/** Parses one `Allow` or `Disallow` value into a rule for each equivalent encoding. */
export function parseRules(isAllowed: boolean, value: string): RobotsRule[] {
  const anchor = value.endsWith('$') ? '$' : '';
  const text = (anchor ? value.slice(0, -1) : value).split(/\*+/).map(normalizePath).join('*');
  // RFC 9309 treats `?to=https://a` and `?to=https%3A%2F%2Fa` as the same query.
  const encodedVariant = text.replace(/\?.*/, (query) => query.replace(/[:/]/g, encodeURIComponent));
  const decodedVariant = text.replace(/\?.*/, (query) => query.replace(/%3A|%2F/g, decodeURIComponent));
  return [...new Set([text, encodedVariant, decodedVariant])].map((variant) => ({
    isAllowed,
    pattern: variant + anchor,
    literals: variant.split('*'),
  }));
}

/**
 * Applies the longest rule that matches `url`. Returns `too_complex` above `maxComparisonCount`. Only rules whose
 * literals occur in the path are passed to robots-parser, because it must parse them again for each URL.
 */
export function matchRobotsRules(rules: RobotsRule[], url: URL): 'allowed' | 'disallowed' | 'too_complex' {
  if (rules.length === 0) return 'allowed';
  const path = normalizePath(getPathAndQuery(url));
  let comparisonCount = 0;
  const lines: string[] = [];
  for (const { isAllowed, pattern, literals } of rules) {
    if (!path.startsWith(literals[0] ?? '')) continue;
    comparisonCount += path.length;
    if (containsInOrder(literals, path)) {
      comparisonCount += literals.length > 1 ? pattern.length * path.length : 0;
      // The `/?` prefix turns the path into a query, which robots-parser does not normalize, even with a trailing `?`.
      lines.push(`${isAllowed ? 'Allow' : 'Disallow'}: /?${pattern}`);
    }
    if (comparisonCount > maxComparisonCount) return 'too_complex';
  }
  if (lines.length === 0) return 'allowed';
  const parser = robotsParser(url.origin, `User-agent: *\n${lines.join('\n')}`);
  return parser.isAllowed(`${url.origin}/?${path}`) ? 'allowed' : 'disallowed';
}

function containsInOrder(literals: string[], path: string): boolean {
  let searchOffset = 0;
  return literals.every((literal) => {
    const index = path.indexOf(literal, searchOffset);
    searchOffset = index + literal.length;
    return index >= 0;
  });
}

/** Normalizes a rule or URL path: decodes unreserved characters, preserves delimiters and percent-encodes the rest. */
function normalizePath(text: string): string {
  return text.replace(/%[\da-f]{2}|[^\w.~/?:@&=+,;!()-]/giu, (match) => {
    const isEscape = match.length === 3;
    if (isEscape) return normalizePercentEncoding(match);
    return Buffer.from(match).toString('hex').toUpperCase().replace(/../g, '%$&');
  });
}
