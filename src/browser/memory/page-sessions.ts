import type { Protocol } from 'devtools-protocol';
import type { CdpSession } from '../cdp/connection.ts';

/** Returns the memory of a JavaScript isolate's objects, DOM nodes and buffers. */
export function sumHeapUsage(usage: Protocol.Runtime.GetHeapUsageResponse): number {
  return usage.usedSize + usage.embedderHeapUsedSize + usage.backingStorageSize;
}

interface SessionUsage {
  isolateId?: string;
  heapBytes: number;
  isSampling: boolean;
}

/** The CDP sessions of a page and of its workers and cross-site frames, which can run in several processes. */
export class PageSessions {
  /** Called when one of those processes exits. */
  onProcessExit: (() => void) | undefined;
  readonly #usageBySession = new Map<CdpSession, SessionUsage>();

  constructor(pageSession: CdpSession) {
    this.#addSession(pageSession);
  }

  get sessionCount(): number {
    return this.#usageBySession.size;
  }

  /** Returns the sum of the sessions' latest heap samples, and requests new ones. A busy frame responds late. */
  sampleHeapBytes(): number {
    const bytesByIsolate = new Map<string | undefined, number>();
    for (const [session, usage] of this.#usageBySession) {
      // Frames of one site share an isolate.
      bytesByIsolate.set(usage.isolateId, usage.heapBytes);
      // Rejects only if the session has closed.
      if (!usage.isSampling) this.#updateUsage(session, usage).catch(() => {});
    }
    return bytesByIsolate.values().reduce((sum, bytes) => sum + bytes, 0);
  }

  async #updateUsage(session: CdpSession, usage: SessionUsage): Promise<void> {
    usage.isSampling = true;
    const [{ id }, heapUsage] = await Promise.all([
      session.send('Runtime.getIsolateId'),
      session.send('Runtime.getHeapUsage'),
    ]);
    Object.assign(usage, { isolateId: id, heapBytes: sumHeapUsage(heapUsage), isSampling: false });
  }

  #addSession(session: CdpSession): void {
    this.#usageBySession.set(session, { heapBytes: 0, isSampling: false });
    session.onClose((hasCrashed) => {
      this.#usageBySession.delete(session);
      if (hasCrashed) this.onProcessExit?.();
    });
    session.onChildSession((child) => this.#addSession(child));
  }
}
