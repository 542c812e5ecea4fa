import { EventEmitter } from 'node:events';
import type { CdpSession } from './connection.ts';

export interface PageRequest {
  /** The URL without its fragment. */
  url: string;
  method: string;
  /** The CDP resource type, such as `Document`, `Script` or `XHR`. */
  type: string;
  /** The first `maxBodyPrefixChars` of the body. If CDP omits an oversized body, this is a unique value. */
  bodyPrefix: string;
  frameId: string | undefined;
  /** The URL of the document that sent the request. For a navigation, it equals `url`. */
  documentUrl: string;
  isMainFrameNavigation: boolean;
  /** Set when the response arrives. */
  status?: number;
  /** Set if the request ends with a network error, such as `net::ERR_FAILED`. */
  errorText?: string;
  /**
   * True once the request's document was replaced, or its frame was detached or moved to another process. Chromium may
   * never report the end of such a request.
   */
  isOrphaned: boolean;
}

export interface PageResponse {
  request: PageRequest;
  status: number;
  /** Header names are lowercase. */
  headers: Record<string, string>;
  fromServiceWorker: boolean;
}

export interface AttachedTarget {
  session: CdpSession;
  /** The CDP target type, such as `iframe` or `service_worker`. */
  type: string;
  /** For a frame, also its frame id. */
  targetId: string;
}

interface CdpResponse {
  status: number;
  headers: Record<string, string>;
  fromServiceWorker?: boolean;
}

const maxBodyPrefixChars = 2000;
/** The 1-byte buffers stop Chromium from retaining a copy of each response body. */
const networkEnableParams = { maxTotalBufferSize: 1, maxResourceBufferSize: 1, maxPostDataSize: 64 * 1024 };

/** Tracks the open requests of a tab, its frames and its workers. Each redirect hop is a separate request. */
export class NetworkMonitor extends EventEmitter<{
  requestStarted: [PageRequest];
  responseReceived: [PageResponse];
  requestEnded: [PageRequest];
  /** A navigation received a response that replaces the main frame's document. */
  documentReplaced: [];
  /** A frame or worker has its own session. Commands that a listener sends precede the target's first script. */
  targetAttached: [AttachedTarget];
}> {
  readonly #openRequests = new Map<string, { request: PageRequest; session: CdpSession }>();
  readonly #openCountByType = new Map<string, number>();
  readonly #mainFrameId: string;
  #omittedBodyCount = 0;
  #pendingNavigation: PageRequest | undefined;

  constructor(mainFrameId: string) {
    super();
    this.#mainFrameId = mainFrameId;
  }

  /** Whether an HTTP navigation of the main frame is waiting for its response. */
  get isNavigating(): boolean {
    return this.#pendingNavigation !== undefined;
  }

  /** Returns the number of open requests of resource type `type`, including orphaned ones. */
  getOpenRequestCount(type: string): number {
    return this.#openCountByType.get(type) ?? 0;
  }

  /** Returns whether an open request that is not orphaned satisfies `predicate`. */
  hasActiveRequest(predicate: (request: PageRequest) => boolean): boolean {
    return this.findActiveRequest(predicate) !== undefined;
  }

  findActiveRequest(predicate: (request: PageRequest) => boolean): PageRequest | undefined {
    for (const { request } of this.#openRequests.values()) {
      if (!request.isOrphaned && predicate(request)) return request;
    }
    return undefined;
  }

  /** Subscribes to the network events of `session` and, recursively, of its frames and workers. */
  async watchSession(session: CdpSession): Promise<void> {
    session.on('Network.requestWillBeSent', (event) => {
      const { requestId, request, type = 'Other', frameId, documentURL, redirectResponse } = event;
      if (redirectResponse) this.#handleResponse(requestId, redirectResponse);
      this.#endRequest(requestId);
      const { url, method, hasPostData, postData } = request;
      this.#startRequest(requestId, session, {
        url,
        method,
        type,
        bodyPrefix:
          postData?.slice(0, maxBodyPrefixChars) ?? (hasPostData ? `omitted ${this.#omittedBodyCount++}` : ''),
        frameId,
        documentUrl: documentURL,
        isMainFrameNavigation: type === 'Document' && frameId === this.#mainFrameId,
        isOrphaned: false,
      });
    });
    session.on('Network.responseReceived', ({ requestId, response }) => this.#handleResponse(requestId, response));
    session.on('Network.loadingFinished', ({ requestId }) => this.#endRequest(requestId));
    session.on('Network.loadingFailed', ({ requestId, errorText }) => this.#endRequest(requestId, errorText));
    session.on('Page.frameDetached', ({ frameId }) => this.#markOrphaned((request) => request.frameId === frameId));
    session.onClose(() => {
      for (const [requestId, entry] of this.#openRequests) {
        if (entry.session === session) this.#endRequest(requestId);
      }
    });
    session.onChildSession((child) => {
      // These calls reject only if the frame or worker has already closed.
      void Promise.allSettled([this.watchSession(child), this.#resumeTarget(child)]);
    });
    await Promise.all([
      session.send('Network.enable', networkEnableParams),
      session.send('Target.setAutoAttach', { autoAttach: true, waitForDebuggerOnStart: true, flatten: true }),
    ]);
  }

  /** Discards the requests that the previous render left open, without emitting `requestEnded`. */
  clearRequests(): void {
    this.#openRequests.clear();
    this.#openCountByType.clear();
    this.#pendingNavigation = undefined;
  }

  async #resumeTarget(session: CdpSession): Promise<void> {
    try {
      const { type, targetId } = (await session.send('Target.getTargetInfo')).targetInfo;
      this.emit('targetAttached', { session, type, targetId });
    } finally {
      await session.send('Runtime.runIfWaitingForDebugger');
    }
  }

  #startRequest(requestId: string, session: CdpSession, request: PageRequest): void {
    this.#openRequests.set(requestId, { request, session });
    this.#openCountByType.set(request.type, this.getOpenRequestCount(request.type) + 1);
    if (request.isMainFrameNavigation && request.url.startsWith('http')) this.#pendingNavigation = request;
    this.emit('requestStarted', request);
  }

  #handleResponse(requestId: string, response: CdpResponse): void {
    const request = this.#openRequests.get(requestId)?.request;
    if (!request) return;
    const { status, fromServiceWorker = false } = response;
    request.status = status;
    if (request === this.#pendingNavigation && status < 300) {
      this.#pendingNavigation = undefined;
      if (status !== 204) {
        this.#markOrphaned((openRequest) => openRequest !== request);
        this.emit('documentReplaced');
      }
    }
    const headers = Object.fromEntries(
      Object.entries(response.headers).map(([name, value]) => [name.toLowerCase(), value]),
    );
    this.emit('responseReceived', { request, status, headers, fromServiceWorker });
  }

  #endRequest(requestId: string, errorText?: string): void {
    const request = this.#openRequests.get(requestId)?.request;
    if (!request) return;
    request.errorText = errorText;
    this.#openRequests.delete(requestId);
    this.#openCountByType.set(request.type, this.getOpenRequestCount(request.type) - 1);
    if (request === this.#pendingNavigation) this.#pendingNavigation = undefined;
    this.emit('requestEnded', request);
  }

  #markOrphaned(predicate: (request: PageRequest) => boolean): void {
    for (const { request } of this.#openRequests.values()) {
      if (predicate(request)) request.isOrphaned = true;
    }
  }
}
