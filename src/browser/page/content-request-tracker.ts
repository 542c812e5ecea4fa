import type { NetworkMonitor, PageRequest } from '../cdp/network-monitor.ts';

const contentResourceTypes = new Set(['Document', 'Script', 'Stylesheet', 'XHR', 'Fetch']);
/** Paths of telemetry endpoints, whose responses add no content. */
const telemetryPathPattern = /\/(beacon|collect|telemetry|rum|vitals|pixel|heartbeat|ping|analytics\.js)\/?$/i;
/** Paths that are telemetry only for POST. A GET may load content, such as a music track or an analytics dashboard. */
const telemetryPostPathPattern = /\/(analytics|track|metrics|logs?|events?)\/?$/i;
/** Paths and parameters of endpoints that respond only when the server has an update. */
const longPollPattern =
  /[/_-](?:(?:long[_-]?)?poll(?:ing)?|subscribe|listen|watch|wait|cometd?|socket\.io|sockjs|signalr|sse|realtime|notifications|presence|faye|bayeux|pubsub|message-bus|http-bind|keep-?alive)(?:[/?.]|$)|[?&](?:wait|timeout|watch|since|transport|(?:long[_-]?)?poll|last_?event_?id|heartbeat)=|=long[_-]?poll/i;
/** Last path segments of long polls that content endpoints have too. */
const updateEndpointPattern = /[/_-](?:updates|changes|stream|live|sync|push|channel|bind)(?:\.\w+|\/)?$/i;

function isTelemetryRequest(request: PageRequest, endpoint: string): boolean {
  if (request.type === 'Document') return false;
  return telemetryPathPattern.test(endpoint) || (request.method === 'POST' && telemetryPostPathPattern.test(endpoint));
}

/** `data` is an XHR or fetch that is neither telemetry nor a long poll. `resource` is a document, script or stylesheet. */
type RequestKind = 'data' | 'resource' | 'longPoll' | 'telemetry';

function classifyRequest(request: PageRequest, endpoint: string): RequestKind {
  if (isTelemetryRequest(request, endpoint)) return 'telemetry';
  if (request.type !== 'XHR' && request.type !== 'Fetch') return 'resource';
  return longPollPattern.test(request.url.slice(request.url.indexOf('/', 8))) ? 'longPoll' : 'data';
}

export interface TrackedRequest {
  request: PageRequest;
  kind: RequestKind;
  /** Whether `endpoint` has a name such as `/updates`, which does not distinguish a long poll from a data request. */
  mayBeLongPoll: boolean;
  startedAt: number;
  /** The start time of the last identical request: 0 if there is none, and Infinity after 4. */
  previousIdenticalAt: number;
  /** The start time of the fifth last request to `endpoint`, or 0. */
  previousCycleAt: number;
  /** Whether an earlier request to `endpoint` has completed. */
  isRepeatedEndpoint: boolean;
  /** Whether the request has the origin of the document that sent it. */
  isSameOrigin: boolean;
  /** The id of the frame that sent the request, if that frame is cross-origin. */
  crossOriginFrameId: string | undefined;
  /** The URL without its query. */
  endpoint: string;
  /** The URL and body prefix, without timestamps. */
  fingerprint: string;
}

/** `isRepeatedEndpoint` is true only if an earlier request to the endpoint succeeded. */
export type FailedRequest = Pick<TrackedRequest, 'request' | 'isRepeatedEndpoint' | 'isSameOrigin'>;

function hasFailed({ status = 0, errorText }: PageRequest): boolean {
  // The page itself aborts requests, and the interceptor blocks trackers.
  return status >= 400 || (errorText !== undefined && !/ERR_ABORTED|ERR_BLOCKED_BY_CLIENT/.test(errorText));
}

/** Classifies the open requests in a `NetworkMonitor` by whether they may add content. One instance serves one render. */
export class ContentRequestTracker {
  /** The number of starts and ends of content requests. */
  eventCount = 0;
  /** The longest duration of a completed request, excluding telemetry, long polls and cross-origin frames. */
  maxDurationMs = 0;
  readonly #networkMonitor: NetworkMonitor;
  readonly #trackedRequests = new WeakMap<PageRequest, TrackedRequest>();
  /** The start times of the current document's completed requests, keyed by endpoint and by fingerprint. */
  readonly #completedStartTimes = new Map<string, number[]>();
  /** The data requests that failed and have not been repeated successfully, by fingerprint. */
  readonly #failedRequests = new Map<string, TrackedRequest>();
  readonly #successfulEndpoints = new Set<string>();
  /** The last successful data request that repeated no earlier one, by `crossOriginFrameId`. */
  readonly #lastDataRequests = new Map<string | undefined, PageRequest>();
  readonly #frameDocuments: TrackedRequest[] = [];
  #pageOrigin: string | undefined;
  #onIdle: (() => void) | undefined;

  constructor(networkMonitor: NetworkMonitor) {
    this.#networkMonitor = networkMonitor;
  }

  /** Whether any request of a type in `contentResourceTypes` is open, including telemetry and polling. */
  get isBusy(): boolean {
    return this.#networkMonitor.hasActiveRequest((request) => this.#trackedRequests.has(request));
  }

  recordRequestStart(request: PageRequest): void {
    const { url, frameId, documentUrl } = request;
    if (!contentResourceTypes.has(request.type) || !url.startsWith('http')) return;
    const documentOrigin = documentUrl.startsWith('http') ? URL.parse(documentUrl)?.origin : this.#pageOrigin;
    if (request.isMainFrameNavigation) this.#pageOrigin = documentOrigin;
    const endpoint = url.split('?', 1)[0]!;
    // Numbers of 8 or more digits are treated as cache-busting timestamps, unless they are a pagination cursor.
    const fingerprint = `${url} ${request.bodyPrefix}`.replaceAll(
      /(?<!\d|(?:cursor|after|before|max_id|until)\W{1,3})\d{8,}/gi,
      '',
    );
    const endpointTimes = this.#completedStartTimes.get(endpoint) ?? [];
    const identicalTimes = this.#completedStartTimes.get(fingerprint) ?? [];
    const tracked: TrackedRequest = {
      request,
      kind: classifyRequest(request, endpoint),
      mayBeLongPoll: updateEndpointPattern.test(endpoint),
      startedAt: performance.now(),
      previousIdenticalAt: identicalTimes.length > 3 ? Infinity : (identicalTimes.at(-1) ?? 0),
      previousCycleAt: endpointTimes.at(-5) ?? 0,
      isRepeatedEndpoint: endpointTimes.length > 0,
      isSameOrigin: url.startsWith(`${documentOrigin}/`),
      crossOriginFrameId: documentOrigin === this.#pageOrigin ? undefined : frameId,
      endpoint,
      fingerprint,
    };
    this.#trackedRequests.set(request, tracked);
    if (request.type === 'Document' && !request.isMainFrameNavigation) this.#frameDocuments.push(tracked);
    this.eventCount++;
  }

  recordResponse(request: PageRequest, headers: Record<string, string>): void {
    const tracked = this.#trackedRequests.get(request);
    if (tracked?.kind === 'data' && headers['content-type']?.startsWith('text/event-stream')) tracked.kind = 'longPoll';
  }

  recordRequestEnd(request: PageRequest): void {
    const tracked = this.#trackedRequests.get(request);
    if (!tracked || request.isOrphaned) return;
    const { kind, endpoint, fingerprint, startedAt, crossOriginFrameId } = tracked;
    for (const key of [endpoint, fingerprint]) this.#completedStartTimes.getOrInsert(key, []).push(startedAt);
    if ((kind === 'data' || kind === 'resource') && !crossOriginFrameId) {
      this.maxDurationMs = Math.max(this.maxDurationMs, performance.now() - startedAt);
    }
    if (kind === 'data') this.#recordDataResult(tracked);
    this.eventCount++;
    if (!this.isBusy) this.#onIdle?.();
  }

  #recordDataResult(tracked: TrackedRequest): void {
    const { request, endpoint, fingerprint, previousIdenticalAt, crossOriginFrameId } = tracked;
    if (hasFailed(request)) {
      // A failed poll withholds nothing, because the page has the response to an identical request.
      if (previousIdenticalAt > 0 && !this.#failedRequests.has(fingerprint)) return;
      this.#failedRequests.set(fingerprint, {
        ...tracked,
        isRepeatedEndpoint: this.#successfulEndpoints.has(endpoint),
      });
      return;
    }
    this.#failedRequests.delete(fingerprint);
    this.#successfulEndpoints.add(endpoint);
    if (previousIdenticalAt === 0) this.#lastDataRequests.set(crossOriginFrameId, request);
  }

  /** Discards the completed requests, so that a new document's requests are not classified as polling. */
  clearHistory(): void {
    this.#completedStartTimes.clear();
    this.#failedRequests.clear();
    this.#successfulEndpoints.clear();
    this.#lastDataRequests.clear();
  }

  /** Returns an open request that is not telemetry and satisfies `predicate`. */
  findPendingRequest(predicate: (tracked: TrackedRequest) => boolean): PageRequest | undefined {
    return this.#networkMonitor.findActiveRequest((request) => {
      const tracked = this.#trackedRequests.get(request);
      return tracked !== undefined && tracked.kind !== 'telemetry' && predicate(tracked);
    });
  }

  /** Returns whether a frame requested a document after `time`, and that request has not failed. */
  hasFrameDocumentSince(time: number): boolean {
    return this.#frameDocuments.some(({ request, startedAt }) => startedAt > time && !request.errorText);
  }

  /** Returns the last successful data request of the page, or of a cross-origin frame, that was not a poll. */
  getLastDataRequest(crossOriginFrameId: string | undefined): PageRequest | undefined {
    return this.#lastDataRequests.get(crossOriginFrameId);
  }

  listFailedRequests(crossOriginFrameId: string | undefined): FailedRequest[] {
    return [...this.#failedRequests.values()].filter((tracked) => tracked.crossOriginFrameId === crossOriginFrameId);
  }

  /** Resolves when the last open request ends, or after `timeoutMs`. */
  waitForIdle(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, timeoutMs);
      this.#onIdle = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
