import { LRUCache } from 'lru-cache';
import { computeUniqueKey, stripSessionTokens } from '../../pipeline/url-key.ts';

/** How many variants of a URL must have identical content before its session token is ignored. */
const minIdenticalCount = 3;

/** Detects, from the content of its variants, each URL whose ambiguous session parameter does not select the content. */
export class SessionVariantDetector {
  readonly #groups = new LRUCache<string, { contentHash: string; identicalCount: number }>({
    maxSize: 2_000_000,
    sizeCalculation: (_, key) => key.length + 100,
  });

  recordPage(url: URL, contentHash: string): void {
    const groupKey = computeGroupKey(url);
    if (!groupKey) return;
    const group = this.#groups.get(groupKey) ?? { contentHash, identicalCount: 0 };
    // One differing variant proves that the parameter selects content.
    group.identicalCount = group.contentHash === contentHash ? group.identicalCount + 1 : -Infinity;
    this.#groups.set(groupKey, group);
  }

  isKnownDuplicate(url: URL): boolean {
    const groupKey = computeGroupKey(url);
    return groupKey !== undefined && (this.#groups.get(groupKey)?.identicalCount ?? 0) >= minIdenticalCount;
  }
}

export function hasSessionToken({ search }: URL): boolean {
  return stripSessionTokens(search) !== search;
}

function computeGroupKey(url: URL): string | undefined {
  return hasSessionToken(url) ? computeUniqueKey(new URL(stripSessionTokens(url.href))) : undefined;
}
