import { parseRules, type RobotsRule } from './rules.ts';
import { resolveHttpUrl } from '../url.ts';
import { productToken } from '../user-agent.ts';

/** The directives of a robots.txt file that apply to this crawler. */
export interface RobotsFile {
  access: RobotsRule[];
  /** The `ai-input` values of `Content-Signal` as path rules. `no` becomes a disallow rule. */
  aiInput: RobotsRule[];
  crawlDelayMs: number;
  sitemaps: string[];
}

type Directive = [field: string, value: string];

interface UserAgentGroup {
  userAgents: Set<string>;
  directives: Directive[];
}

/** The minimum parsing limit that RFC 9309 requires. */
export const maxRobotsBytes = 500 * 1024;
const maxCrawlDelayMs = 3_600_000;

export function parseRobotsFile(bytes: Uint8Array, url: URL): RobotsFile {
  const allDirectives = parseDirectives(bytes);
  const groupDirectives = selectGroupDirectives(allDirectives);
  const delaysMs = getDirectiveValues(groupDirectives, 'crawl-delay').map(
    (value) => Math.round(Number.parseFloat(value) * 1000) || 0,
  );
  const longestDelayMs = delaysMs.reduce((longest, delayMs) => Math.max(longest, delayMs), 0);
  const sitemaps = getDirectiveValues(allDirectives, 'sitemap').map((value) => resolveHttpUrl(value, url));
  return {
    access: ['allow', 'disallow'].flatMap((field) =>
      getDirectiveValues(groupDirectives, field).flatMap((value) => parseRules(field === 'allow', value)),
    ),
    aiInput: parseAiInputRules(getDirectiveValues(groupDirectives, 'content-signal')),
    crawlDelayMs: Math.min(longestDelayMs, maxCrawlDelayMs),
    sitemaps: [...new Set(sitemaps.flatMap((result) => (result.ok ? [result.url.href] : [])))],
  };
}

function getDirectiveValues(directives: Directive[], fieldName: string): string[] {
  return [...new Set(directives.filter(([field, value]) => field === fieldName && value).map(([, value]) => value))];
}

function parseDirectives(bytes: Uint8Array): Directive[] {
  const byteOrderMark = bytes.subarray(0, 2).toHex();
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[byteOrderMark] ?? 'utf-8';
  const textLines = new TextDecoder(encoding).decode(bytes).split(/\r\n|\r|\n/);
  // Drop the last line of a truncated file: a partial rule matches different paths.
  if (bytes.length >= maxRobotsBytes) textLines.pop();
  return textLines.flatMap((textLine): Directive[] => {
    const text = textLine.trim();
    if (!text) return [['blank', '']];
    const [, field, value = ''] = /^([\w-]+)(?:\s*:|\s)([^#]*)/.exec(text) ?? [];
    return field ? [[field.toLowerCase().replace(/^user_?agent$/, 'user-agent'), value.trim()]] : [];
  });
}

/** Returns the directives of the groups that match `productToken`, or of the `*` groups if none does. */
function selectGroupDirectives(directives: Directive[]): Directive[] {
  const preamble: UserAgentGroup = { userAgents: new Set(), directives: [] };
  const groups: UserAgentGroup[] = [];
  let group = preamble;
  let acceptsUserAgents = false;
  for (const directive of directives) {
    const [field, value] = directive;
    if (field === 'user-agent') {
      if (!acceptsUserAgents) {
        group = { userAgents: new Set(), directives: [] };
        groups.push(group);
      }
      acceptsUserAgents = true;
      for (const userAgent of value.toLowerCase().split(','))
        group.userAgents.add(/\*(?!\S)|[^\s/]+/.exec(userAgent)?.[0] ?? '');
    } else if (field === 'allow' || field === 'disallow') {
      group.directives.push(directive);
      acceptsUserAgents = false;
    } else if (field === 'crawl-delay' || field === 'content-signal') {
      group.directives.push(directive);
    } else if (field === 'blank' && group.directives.length > 0) {
      // `Crawl-delay` and `Content-Signal` end the `User-agent` list only if a blank line follows them.
      acceptsUserAgents = false;
    }
  }
  const productGroups = groups.filter(({ userAgents }) => userAgents.has(productToken.toLowerCase()));
  const matchingGroups =
    productGroups.length > 0 ? productGroups : groups.filter(({ userAgents }) => userAgents.has('*'));
  const globalSignals = preamble.directives.filter(([field]) => field === 'content-signal');
  return [...globalSignals, ...matchingGroups.flatMap((matchingGroup) => matchingGroup.directives)];
}

/** Parses values of the form `[path] name=yes|no, …`. If a path has both `yes` and `no`, `no` takes precedence. */
function parseAiInputRules(contentSignals: string[]): RobotsRule[] {
  const isAllowedByPath = new Map<string, boolean>();
  for (const contentSignal of contentSignals) {
    const path = /^[/*]\S*/.exec(contentSignal)?.[0] ?? '/';
    for (const [, value] of contentSignal.toLowerCase().matchAll(/(?:^|[\s,;])ai-input\s*=\s*(yes|no)\b/g)) {
      isAllowedByPath.set(path, value === 'yes' && isAllowedByPath.get(path) !== false);
    }
  }
  return [...isAllowedByPath].flatMap(([path, isAllowed]) => parseRules(isAllowed, path));
}
