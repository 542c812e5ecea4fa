import type { ReadOptions } from '../../core/options.ts';
import type { SnapshotHeader } from '../../pipeline/baseline.ts';
import { computeSimilarityKey } from '../../pipeline/url-key.ts';
import { computeDuplicateHash } from '../frontier/traps.ts';
import { openBaseline } from './baseline-scan.ts';
import type { RequestContext } from './request-handler.ts';

/**
 * Returns true if the untracked page at `url` duplicates a page that an earlier run tracks, as `/docs/index.html`
 * duplicates `/docs/`. Otherwise the order of the responses would decide which of them a run returns, and the other one
 * would be reported as new. It reads the tracked page, which may have changed or been removed. `getReadOptions` returns
 * undefined for a page that the crawl does not check.
 */
export async function hasTrackedDuplicate(
  context: RequestContext,
  url: URL,
  duplicateHash: string,
  getReadOptions: (header: SnapshotHeader) => ReadOptions | undefined,
): Promise<boolean> {
  const isPathAlias = (header: SnapshotHeader): boolean =>
    new URL(header.url).search === url.search && !computeSimilarityKey(url).includes('*');
  for (const { header } of await openBaseline(context).listSimilarSnapshots(url)) {
    const isCandidate = header.crawl?.duplicateHash === duplicateHash || isPathAlias(header);
    const options = isCandidate && header.crawl?.jobId !== context.jobId && getReadOptions(header);
    if (!options) continue;
    const result = await context.pipeline.readPage(new URL(header.url), options);
    // A tracked page that redirects has moved, perhaps to `url`.
    if (!result.ok || !result.wasTracked) continue;
    const { finalUrl, content } = result.page;
    const links = (content.links ?? []).map((link) => new URL(link.url));
    if (computeDuplicateHash(new URL(finalUrl), content, links) === duplicateHash) return true;
  }
  return false;
}
