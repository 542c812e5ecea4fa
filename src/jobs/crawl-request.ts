/** One URL in a job's frontier. */
export interface CrawlRequest {
  /** Without credentials. */
  url: string;
  addedAt: number;
  /** The URL with its `user:password`, encrypted. */
  encryptedUrl?: string;
  /** The redirect target at which an earlier attempt found its host busy. */
  resumeUrl?: string;
  /** The text hash of the linking page, if this URL is in a subdirectory of that page. */
  parentTextHash?: string;
  /** How often it has been retried after a transient failure. */
  retryCount?: number;
  /** How often it has been retried after HTTP 429. */
  rateLimitCount?: number;
  /** The URL of the page or sitemap that linked to it first. */
  linkedFrom?: string;
  /** The root URL of the crawl's scope. The start page has none. */
  root?: string;
  depth?: number;
  isSitemap?: boolean;
  /** For a sitemap: robots.txt or a sitemap index lists it. */
  isDeclared?: boolean;
  /** The page is in the baseline of a tracked crawl, and no link or sitemap led to it. */
  isUnlinked?: boolean;
  /** The request is no page, but the step of the baseline scan that starts after this cursor. */
  baselineCursor?: string;
}

/** The JSON in a frontier entry's `data` field. */
interface StoredCrawlRequest extends Omit<
  CrawlRequest,
  'encryptedUrl' | 'parentTextHash' | 'retryCount' | 'isSitemap'
> {
  /** Positive for a sitemap. */
  sitemapBudget?: number;
  sealedUrl?: string;
  parentWords?: string;
  setbacks?: number;
}

export function serializeCrawlRequest({
  encryptedUrl,
  parentTextHash,
  retryCount,
  isSitemap,
  ...fields
}: CrawlRequest): string {
  const storedRequest: StoredCrawlRequest = {
    ...fields,
    sealedUrl: encryptedUrl,
    parentWords: parentTextHash,
    setbacks: retryCount,
    sitemapBudget: isSitemap ? 1 : undefined,
  };
  return JSON.stringify(storedRequest);
}

export function parseCrawlRequest(json: string): CrawlRequest {
  const { sealedUrl, parentWords, setbacks, sitemapBudget, ...fields } = JSON.parse(json) as StoredCrawlRequest;
  return {
    ...fields,
    encryptedUrl: sealedUrl,
    parentTextHash: parentWords,
    retryCount: setbacks,
    isSitemap: Boolean(sitemapBudget),
  };
}
