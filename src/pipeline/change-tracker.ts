import type { Failed, Failure, Result } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import type { ReadOptions, TrackingOptions } from '../core/options.ts';
import type { Page, PageChange } from '../core/page.ts';
import { computeShortHash } from '../core/serialization.ts';
import { version } from '../core/version.ts';
import { listWarnings } from '../core/warning.ts';
import { addUrlCredentials } from '../net/http/fetch.ts';
import { stripCredentials } from '../net/url.ts';
import type { BaselineStore } from '../store/baselines.ts';
import { Baseline, computeSnapshotKey, type PendingUpdate, type Snapshot, type SnapshotHeader } from './baseline.ts';
import { computeMarkdownDiff } from './markdown-diff.ts';
import { stripAnchor } from './url-key.ts';

export interface ChangeTrackerDependencies {
  store: { baselines: BaselineStore };
  keyring: Keyring;
}

/** A read's result, with the baseline update that its task must apply on completion. */
export type TrackedReadResult = Result<{
  page: Page;
  credits: number;
  baselineUpdate?: PendingUpdate;
  /** The baseline already had a snapshot of this page, under the URL that identifies it. */
  wasTracked?: boolean;
  /** After HTTP 304: the stored header. */
  restoredHeader?: SnapshotHeader;
}>;

/** Returns true if the site reported that the page does not exist. A bot challenge with that status is a refusal. */
export function isPageMissing({ code, targetStatus }: Failure): boolean {
  return code === 'fetch_failed' && (targetStatus === 404 || targetStatus === 410);
}

/** Compares one read with its baseline. It only reads the store: the completion of the task applies the update. */
export class ChangeTracker {
  readonly #baseline: Baseline;
  readonly #tracking: TrackingOptions;
  readonly #requestUrl: URL;
  readonly #optionsHash: string;
  readonly #headerNames: string[];
  readonly #snapshots = new Map<string, Promise<Snapshot | undefined>>();

  constructor(
    { store, keyring }: ChangeTrackerDependencies,
    account: string,
    url: URL,
    options: ReadOptions,
    tracking: TrackingOptions,
  ) {
    const { timeoutMs: _timeout, maxAgeMs: _maxAge, storeInCache: _cache, tracking: _name, ...outputOptions } = options;
    const headers = addUrlCredentials(url, options.headers);
    this.#baseline = new Baseline(store.baselines, account, tracking.name);
    this.#tracking = tracking;
    this.#requestUrl = stripCredentials(url);
    this.#optionsHash = keyring.sign(JSON.stringify([version, { ...outputOptions, headers }]));
    this.#headerNames = Object.keys(headers);
  }

  /** Returns the conditional headers for a request to `url`, if the stored page came from it with the same options. */
  async getConditionalHeaders(url: URL): Promise<Record<string, string> | undefined> {
    const header = (await this.#getSnapshot(this.#getPageUrl(url)))?.header;
    const isReusable =
      header?.optionsHash === this.#optionsHash && stripAnchor(new URL(header.finalUrl)) === stripAnchor(url);
    return isReusable ? header.conditionalHeaders : undefined;
  }

  /** Returns the stored page after `finalUrl` responded with HTTP 304. */
  async restorePage(finalUrl: string, credits: number): Promise<TrackedReadResult> {
    const snapshot = (await this.#getSnapshot(this.#getPageUrl(new URL(finalUrl))))!;
    const page = { ...snapshot.loadPage(), finalUrl, fetchedAt: Date.now() };
    const result = await this.#compare(page, credits, snapshot.header.conditionalHeaders);
    if (!result.ok) return result;
    const needsUpdate = this.#tracking.recordsEveryRead || result.baselineUpdate?.deleteKey;
    return {
      ...result,
      baselineUpdate: needsUpdate ? result.baselineUpdate : undefined,
      restoredHeader: snapshot.header,
    };
  }

  /** `responseHeaders` are those of a static page. A rendered page has none, so it is always rendered again. */
  comparePage(page: Page, credits: number, responseHeaders?: Record<string, string>): Promise<TrackedReadResult> {
    // A document that a timeout cut short must be extracted again, although its bytes are the same.
    const isPartial = listWarnings(page.content).some(({ code }) => /^(?:pages|text)_not_read$/.test(code));
    return this.#compare(
      page,
      credits,
      responseHeaders && !isPartial ? buildConditionalHeaders(responseHeaders) : undefined,
    );
  }

  /** Converts HTTP 404 or 410 of a tracked page to a free `removed` result. Returns any other failure unchanged. */
  async compareFailure(result: Failed): Promise<TrackedReadResult> {
    const snapshot = isPageMissing(result.failure) ? await this.#getSnapshot(this.#requestUrl) : undefined;
    // Many sites respond to a request for a private page with 404 if it lacks the credentials.
    if (!snapshot?.header.headerNames.every((name) => this.#headerNames.includes(name))) return result;
    const { title, mediaType } = snapshot.loadPage().content;
    const page: Page = {
      finalUrl: snapshot.header.finalUrl,
      status: result.failure.targetStatus!,
      content: { mediaType, title, markdown: '', metadata: { tags: {} } },
      rendered: false,
      reason: 'removed',
      fetchedAt: Date.now(),
      change: { status: 'removed', previousFetchedAt: snapshot.header.fetchedAt },
    };
    return { ok: true, page, credits: 0, baselineUpdate: { name: this.#tracking.name, deleteKey: snapshot.key } };
  }

  async #compare(page: Page, credits: number, conditionalHeaders?: Record<string, string>): Promise<TrackedReadResult> {
    const finalUrl = new URL(page.finalUrl);
    const pageUrl = this.#getPageUrl(finalUrl);
    const ownSnapshot = await this.#getSnapshot(pageUrl);
    // In a crawl, a tracked URL that now redirects has its snapshot under another key than its target.
    const requestSnapshot = await this.#getSnapshot(this.#requestUrl);
    const replacedSnapshot = requestSnapshot === ownSnapshot ? undefined : requestSnapshot;
    const replacedUrl = replacedSnapshot?.header.finalUrl;
    const hasMoved = replacedUrl && computeSnapshotKey(new URL(replacedUrl)) !== computeSnapshotKey(finalUrl);
    const previous = ownSnapshot ?? replacedSnapshot;

    const { title, markdown, data, mediaType } = page.content;
    const header: SnapshotHeader = {
      url: stripAnchor(pageUrl),
      finalUrl: page.finalUrl,
      fetchedAt: page.fetchedAt ?? Date.now(),
      comparisonHash: computeShortHash(JSON.stringify([title, data]) + markdown),
      optionsHash: this.#optionsHash,
      headerNames: this.#headerNames,
      conditionalHeaders,
      crawl: ownSnapshot?.header.crawl,
    };
    const change: PageChange = { status: 'new' };
    if (previous) {
      change.status = hasMoved || previous.header.comparisonHash !== header.comparisonHash ? 'changed' : 'unchanged';
      change.previousFetchedAt = previous.header.fetchedAt;
      if (hasMoved) change.previousUrl = replacedUrl;
      if (change.status === 'changed' && this.#tracking.diff)
        change.diff = await computeMarkdownDiff(previous.loadPage().content.markdown, markdown);
    }
    // Without validators the page is never restored, so only the input of a diff is stored.
    const storedPage: Page = conditionalHeaders
      ? page
      : { ...page, actions: undefined, content: { mediaType, title, markdown, metadata: { tags: {} } } };
    const baselineUpdate: PendingUpdate = {
      name: this.#tracking.name,
      snapshot: { header, page: storedPage },
      expectedRevision: change.status === 'unchanged' ? ownSnapshot?.revision : undefined,
      deleteKey: replacedSnapshot?.key,
    };
    return { ok: true, page: { ...page, change }, credits, baselineUpdate, wasTracked: ownSnapshot !== undefined };
  }

  #getPageUrl(finalUrl: URL): URL {
    return this.#tracking.byFinalUrl ? finalUrl : this.#requestUrl;
  }

  /** Reads each record once, so that the conditional request and the comparison use the same snapshot. */
  #getSnapshot(url: URL): Promise<Snapshot | undefined> {
    return this.#snapshots.getOrInsertComputed(computeSnapshotKey(url), () => this.#baseline.getSnapshot(url));
  }
}

/** Returns the request headers that revalidate a response, or undefined if it has no usable validator. */
function buildConditionalHeaders(responseHeaders: Record<string, string>): Record<string, string> | undefined {
  const { etag, 'last-modified': lastModified = '', date = '' } = responseHeaders;
  // `Last-Modified` has a resolution of one second, so it misses a second modification within the second of `Date`.
  const isDateReliable = (Date.parse(date) || Date.now()) - Date.parse(lastModified) >= 1000;
  if (!etag && !isDateReliable) return undefined;
  return { ...(etag && { 'if-none-match': etag }), ...(isDateReliable && { 'if-modified-since': lastModified }) };
}
