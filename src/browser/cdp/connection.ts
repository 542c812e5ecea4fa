import { EventEmitter } from 'node:events';
import type { ProtocolMapping } from 'devtools-protocol/types/protocol-mapping.js';

type Commands = ProtocolMapping.Commands;
type Events = ProtocolMapping.Events;

export interface CdpMessage {
  sessionId?: string;
  id?: number;
  result?: unknown;
  error?: { message: string };
  method?: string;
  params?: unknown;
}

/** A Chrome DevTools Protocol (CDP) session with the browser, or with one tab, frame or worker. */
export interface CdpSession {
  send<Method extends keyof Commands>(
    method: Method,
    params?: Commands[Method]['paramsType'][0],
  ): Promise<Commands[Method]['returnType']>;
  on<Name extends keyof Events>(eventName: Name, listener: (...params: Events[Name]) => void): void;
  off<Name extends keyof Events>(eventName: Name, listener: (...params: Events[Name]) => void): void;
  /** Calls `listener` when the target crashes or detaches. Every later command rejects. */
  onClose(listener: (hasCrashed: boolean) => void): Disposable;
  /** Calls `listener` for each frame or worker that `Target.setAutoAttach` attaches. Closing a session closes its children. */
  onChildSession(listener: (child: CdpSession) => void): void;
}

class Session extends EventEmitter {
  readonly childIds = new Set<string>();
  readonly #writeMessage: (message: CdpMessage) => void;
  readonly #pendingCalls = new Map<number, PromiseWithResolvers<unknown>>();
  #lastCallId = 0;
  #closeError: Error | undefined;

  constructor(writeMessage: (message: CdpMessage) => void) {
    super();
    this.#writeMessage = writeMessage;
  }

  send(method: string, params?: object): Promise<unknown> {
    if (this.#closeError) return Promise.reject(this.#closeError);
    const call = Promise.withResolvers();
    const id = ++this.#lastCallId;
    this.#pendingCalls.set(id, call);
    this.#writeMessage({ id, method, params });
    return call.promise;
  }

  onClose(listener: (hasCrashed: boolean) => void): Disposable {
    this.once('close', listener);
    return { [Symbol.dispose]: () => this.off('close', listener) };
  }

  onChildSession(listener: (child: CdpSession) => void): void {
    this.on('childSession', listener);
  }

  handleMessage({ id, result, error, method, params }: CdpMessage): void {
    if (id === undefined) {
      this.emit(method!, params);
      return;
    }
    const call = this.#pendingCalls.get(id);
    this.#pendingCalls.delete(id);
    if (error) call?.reject(new Error(error.message));
    else call?.resolve(result);
  }

  close(hasCrashed: boolean): void {
    this.#closeError = new Error(`CDP session closed: the target ${hasCrashed ? 'crashed' : 'detached'}.`);
    this.emit('close', hasCrashed);
    for (const { reject } of this.#pendingCalls.values()) reject(this.#closeError);
  }
}

/**
 * Multiplexes CDP sessions over one connection to a browser. Playwright's sessions are avoided because their
 * overhead per command and event exceeds all other CPU time that this process spends on a page.
 */
export abstract class CdpConnection {
  /** The root session, for browser-level commands. It closes with the connection. */
  readonly browserSession: CdpSession;
  /** Receives each message first. It returns true for those of its own sessions, which are then not dispatched. */
  interceptMessage: ((message: CdpMessage) => boolean) | undefined;
  readonly #sessions = new Map<string, Session>();
  #isClosed = false;

  constructor() {
    this.browserSession = this.#createSession('');
  }

  /** Closes every session. */
  close(): void {
    this.#isClosed = true;
    for (const sessionId of this.#sessions.keys()) this.#closeSession(sessionId, false);
  }

  async attachSession(targetId: string): Promise<CdpSession> {
    const { sessionId } = await this.browserSession.send('Target.attachToTarget', { targetId, flatten: true });
    return this.#createSession(sessionId);
  }

  #createSession(sessionId: string): CdpSession {
    const session = new Session((message) => this.writeMessage({ ...message, sessionId: sessionId || undefined }));
    if (this.#isClosed) session.close(false);
    else this.#sessions.set(sessionId, session);
    return session as unknown as CdpSession;
  }

  abstract writeMessage(message: CdpMessage): void;

  protected dispatchMessage(message: CdpMessage): void {
    if (this.interceptMessage?.(message)) return;
    const { sessionId = '', method, params } = message;
    const session = this.#sessions.get(sessionId);
    const childId = (params as { sessionId?: string } | undefined)?.sessionId ?? '';
    if (method === 'Target.attachedToTarget') {
      // The root session attaches only on request, in `attachSession`.
      if (!sessionId) return;
      session?.childIds.add(childId);
      session?.emit('childSession', this.#createSession(childId));
    } else if (method === 'Target.detachedFromTarget') {
      session?.childIds.delete(childId);
      this.#closeSession(childId, false);
    } else if (method === 'Inspector.targetCrashed') {
      this.#closeSession(sessionId, true);
    } else {
      session?.handleMessage(message);
    }
  }

  #closeSession(sessionId: string, hasCrashed: boolean): void {
    const session = this.#sessions.get(sessionId);
    this.#sessions.delete(sessionId);
    session?.close(hasCrashed);
    for (const childId of session?.childIds ?? []) this.#closeSession(childId, false);
  }
}
