import { randomUUID } from 'node:crypto';
import type { Warning } from '../../core/warning.ts';
import { raceWithSignal } from '../../net/abort.ts';
import type { PageRequest } from '../cdp/network-monitor.ts';
import type { CdpSession } from '../cdp/connection.ts';
import { injectedGlobalName, injectedScriptSources } from '../injected/injected-script.ts';
import type { CheckNavigation } from '../render-types.ts';
import { contextDestroyedPattern, type Tab } from '../tabs/tab.ts';
import type { ContentRequestTracker } from './content-request-tracker.ts';
import { ReadinessDetector, type ScriptTarget } from './readiness-detector.ts';
import { formatUrl } from './request-warnings.ts';

export interface FrameReaderOptions {
  tab: Tab;
  tracker: ContentRequestTracker;
  checkNavigation: CheckNavigation;
  signal: AbortSignal;
  /** When the render times out, as a `performance.now()` time. */
  deadlineAt: number;
}

const maxFrames = 5;
const maxFrameHtmlChars = 4_000_000;
const maxFrameTimeoutMs = 20_000;

/**
 * Reads the cross-origin frames that have main content. Their HTML is inserted outside the browser, so that the
 * embedding page's scripts never see it.
 */
export class FrameReader {
  readonly warnings: Warning[] = [];
  readonly #options: FrameReaderOptions;
  /** The latest document request of each frame, by frame id. */
  readonly #documentRequests = new Map<string | undefined, PageRequest>();
  /** The sessions of the frames in other renderer processes, by frame id. */
  readonly #sessions = new Map<string, CdpSession>();
  readonly #htmlByMarker = new Map<string, string>();

  constructor(options: FrameReaderOptions) {
    this.#options = options;
  }

  recordRequestStart(request: PageRequest): void {
    if (request.type === 'Document') this.#documentRequests.set(request.frameId, request);
  }

  /** Installs the injected script in a frame that starts in another renderer process. */
  attachFrame(frameId: string, session: CdpSession): void {
    this.#sessions.set(frameId, session);
    // These calls reject only if the frame has already closed.
    void Promise.allSettled([
      session.send('Page.enable'),
      session.send('Page.addScriptToEvaluateOnNewDocument', {
        source: injectedScriptSources.chromium,
        runImmediately: true,
      }),
    ]);
  }

  /** Waits for each content frame and captures it. Adds a warning for each one that cannot be read. */
  async readFrames(): Promise<void> {
    const { signal, deadlineAt } = this.#options;
    const frames = await this.#listFrames().catch((error: unknown) => {
      // The page navigated after it was ready, so the frames no longer exist.
      if (contextDestroyedPattern.test(String(error))) return [];
      throw error;
    });
    for (const { elementId, frameId } of frames.slice(0, maxFrames)) {
      const timeoutMs = Math.floor(Math.max(0, Math.min((deadlineAt - performance.now()) * 0.8, maxFrameTimeoutMs)));
      const frameSignal = AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]);
      try {
        await raceWithSignal(this.#readFrame(elementId, frameId, frameSignal, timeoutMs), frameSignal);
      } catch (error) {
        signal.throwIfAborted();
        const url = this.#documentRequests.get(frameId)?.url;
        const reason = frameSignal.aborted ? `It did not load within ${timeoutMs} ms.` : (error as Error).message;
        this.#addWarning(`${url ? `The frame ${formatUrl(url)}` : 'A frame'} was not read. ${reason}`);
      }
    }
    if (frames.length > maxFrames) {
      this.#addWarning(`The page has ${frames.length} content frames, and the limit is ${maxFrames}.`);
    }
  }

  /** Replaces the elements of the frames that were read with their content. */
  inlineFrames(pageHtml: string): string {
    let html = pageHtml;
    for (const [marker, frameHtml] of this.#htmlByMarker) {
      const markerIndex = html.indexOf(marker);
      if (markerIndex < 0) continue;
      // Attribute values have no angle brackets, because `flattenDocument` escapes them.
      const end = html.indexOf('>', markerIndex) + 1;
      html = html.slice(0, html.lastIndexOf('<', markerIndex)) + frameHtml + html.slice(end).replace(/^<\/iframe>/, '');
    }
    return html;
  }

  async #listFrames(): Promise<{ elementId: string; frameId: string }[]> {
    const { cdp } = this.#options.tab;
    const expression = `window.${injectedGlobalName}?.findUnreadFrames()`;
    const { objectId } = (await cdp.send('Runtime.evaluate', { expression })).result;
    if (!objectId) return [];
    const { result: properties } = await cdp.send('Runtime.getProperties', { objectId, ownProperties: true });
    const elementIds = properties.flatMap(({ value }) => (value?.subtype === 'node' ? [value.objectId!] : []));
    return Array.fromAsync(elementIds, async (elementId) => {
      const { frameId = '' } = (await cdp.send('DOM.describeNode', { objectId: elementId })).node;
      return { elementId, frameId };
    });
  }

  #addWarning(message: string): void {
    this.warnings.push({ code: 'frame_not_read', message });
  }

  async #readFrame(elementId: string, frameId: string, signal: AbortSignal, timeoutMs: number): Promise<void> {
    const { tab, tracker } = this.#options;
    const target: ScriptTarget = {
      visibility: tab.visibility,
      networkMonitor: tab.networkMonitor,
      callInjectedScript: async (methodName, ...args) => {
        await this.#checkDocument(frameId, signal);
        return this.#callFrameScript(elementId, frameId, methodName, args);
      },
    };
    const deadlineAt = performance.now() + timeoutMs;
    const detector = new ReadinessDetector({ target, tracker, signal, deadlineAt, frameId });
    await detector.waitForAllContent();
    const html = await target.callInjectedScript('serializeBody', maxFrameHtmlChars);
    if (typeof html !== 'string') throw new Error(`It navigated, or exceeds ${maxFrameHtmlChars} characters of HTML.`);
    const marker = `data-leafmill-${randomUUID()}`;
    await tab.cdp.send('Runtime.callFunctionOn', {
      objectId: elementId,
      functionDeclaration: `function () { this.setAttribute('${marker}', '') }`,
    });
    this.#htmlByMarker.set(marker, html);
    this.warnings.push(...detector.listWarnings());
  }

  /** Throws if the frame's current document is disallowed or failed to load. */
  async #checkDocument(frameId: string, signal: AbortSignal): Promise<void> {
    const request = this.#documentRequests.get(frameId);
    if (!request) return;
    // Checked again because a frame in another process navigates without passing the interceptor.
    const refusal = await this.#options.checkNavigation(new URL(request.url), signal);
    if (refusal) throw new Error(refusal.failure.message);
    if ((request.status ?? 0) >= 400) throw new Error(`The site returned HTTP ${request.status}.`);
    if (request.errorText) throw new Error(`The request failed (${request.errorText}).`);
  }

  /** Returns undefined while the frame is between two documents. */
  async #callFrameScript(elementId: string, frameId: string, methodName: string, args: unknown[]): Promise<never> {
    const { cdp } = this.#options.tab;
    const { contentDocument } = (await cdp.send('DOM.describeNode', { objectId: elementId })).node;
    const session = contentDocument ? cdp : this.#sessions.get(frameId);
    try {
      const frameDocument = contentDocument
        ? (await cdp.send('DOM.resolveNode', { backendNodeId: contentDocument.backendNodeId })).object
        : (await session?.send('Runtime.evaluate', { expression: 'document' }))?.result;
      const response = await session?.send('Runtime.callFunctionOn', {
        objectId: frameDocument?.objectId,
        functionDeclaration: `async () => {
          const result = await window.${injectedGlobalName}?.${methodName}(...${JSON.stringify(args)});
          return typeof result === 'string' && result.length > ${maxFrameHtmlChars} ? null : result;
        }`,
        awaitPromise: true,
        returnByValue: true,
      });
      if (response?.exceptionDetails) throw new Error("Its scripts caused an exception in Leafmill's injected script.");
      return response?.result.value as never;
    } catch (error) {
      if (contextDestroyedPattern.test(String(error)) || /node with given id/i.test(String(error))) {
        return undefined as never;
      }
      throw error;
    }
  }
}
