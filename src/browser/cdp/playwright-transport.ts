import type { Protocol } from 'devtools-protocol';
import type { Browser as PlaywrightBrowser, ConnectOverCDPTransport } from 'playwright-core';
import type { CdpMessage } from './connection.ts';
import type { DevToolsPipe } from './pipe.ts';

/** The id of the transport's own commands. Playwright's ids are positive, and it does not receive these responses. */
const ownCommandId = -1;

/** Gives Playwright a browser session of its own on `pipe`, in which it sees only the browser contexts that it created. */
class PlaywrightTransport implements ConnectOverCDPTransport {
  onmessage?: (message: object) => void;
  onclose?: () => void;
  readonly #pipe: DevToolsPipe;
  readonly #rootSessionId: string;
  readonly #sessionIds: Set<string>;
  readonly #contextIds = new Set<string>();

  constructor(pipe: DevToolsPipe, rootSessionId: string) {
    this.#pipe = pipe;
    this.#rootSessionId = rootSessionId;
    this.#sessionIds = new Set([rootSessionId]);
    pipe.interceptMessage = (message) => {
      const isOwnSession = this.#sessionIds.has(message.sessionId ?? '');
      if (isOwnSession && message.id !== ownCommandId) this.#handleMessage(message);
      return isOwnSession;
    };
    pipe.browserSession.onClose(() => this.close());
  }

  send(message: CdpMessage): void {
    if (message.method === 'Target.disposeBrowserContext') {
      this.#contextIds.delete((message.params as Protocol.Target.DisposeBrowserContextRequest).browserContextId);
    }
    this.#pipe.writeMessage({ ...message, sessionId: message.sessionId ?? this.#rootSessionId });
  }

  close(): void {
    this.onclose?.();
  }

  #handleMessage(message: CdpMessage): void {
    const isRootSession = message.sessionId === this.#rootSessionId;
    if (message.method === 'Target.attachedToTarget') {
      const { sessionId, targetInfo } = message.params as Protocol.Target.AttachedToTargetEvent;
      const isForeign = targetInfo.type !== 'browser' && !this.#contextIds.has(targetInfo.browserContextId ?? '');
      if (isRootSession && isForeign) return this.#detachSession(sessionId);
      this.#sessionIds.add(sessionId);
    } else if (message.method === 'Target.detachedFromTarget') {
      if (!this.#sessionIds.delete((message.params as Protocol.Target.DetachedFromTargetEvent).sessionId)) return;
    } else if (isRootSession) {
      const contextId = (message.result as Partial<Protocol.Target.CreateBrowserContextResponse>)?.browserContextId;
      if (contextId) this.#contextIds.add(contextId);
    }
    // Playwright expects each message in a separate task, so that the promises of the previous one have settled.
    setImmediate(() => this.onmessage?.(isRootSession ? { ...message, sessionId: undefined } : message));
  }

  /** Resumes and detaches a target that Playwright's `Target.setAutoAttach` has paused. */
  #detachSession(sessionId: string): void {
    this.#pipe.writeMessage({ id: ownCommandId, sessionId, method: 'Runtime.runIfWaitingForDebugger' });
    this.send({ id: ownCommandId, method: 'Target.detachFromTarget', params: { sessionId } });
  }
}

/** Loads Playwright and connects it to the browser of `pipe`. */
export async function connectPlaywright(pipe: DevToolsPipe): Promise<PlaywrightBrowser> {
  const { chromium } = await import('playwright-core');
  const { sessionId } = await pipe.browserSession.send('Target.attachToBrowserTarget');
  return chromium.connectOverCDP(new PlaywrightTransport(pipe, sessionId), { isLocal: true, noDefaults: true });
}
