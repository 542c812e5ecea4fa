import { addAbortListener } from 'node:events';
import type { RequestHandler } from 'express';
import { type ServerOptions, type WebSocket, WebSocketServer } from 'ws';
import { createFailure } from '../../core/failure.ts';
import { getMemoryScope } from '../../core/memory-scope.ts';
import { defaultPaging, followResults, hasEnded } from '../../jobs/results.ts';
import { raceWithSignal } from '../../net/abort.ts';
import { logUnexpectedError } from '../../store/outage.ts';
import type { Job } from '../../store/jobs.ts';
import type { Store } from '../../store/store.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller } from '../middleware/http.ts';
import { createResultSerializer, type ResultSerializer } from './document.ts';
import { sendError } from './errors.ts';
import { findJob } from './status-routes.ts';
import { encodeStatusBody, readDocuments, serializeJobStatus } from './status.ts';
import { getUpgradeHead } from './upgrade.ts';

const maxWatchersPerAccount = 1000;
/** Pings prevent proxies from closing an idle connection. */
const pingIntervalMs = 25_000;
const closeCodes = { normal: 1000, goingAway: 1001 };

/** Streams a job's documents over a WebSocket. Passes a request that is not a handshake to the next handler. */
export function createWatchHandler(gateway: GatewayDependencies): RequestHandler<{ id: string }> {
  // By default `ws` echoes the first subprotocol. The JS SDK sends its API key as that, and requires the echo.
  const options = { noServer: true, clientTracking: false, maxPayload: 4096, closeTimeout: 1000 };
  const server = new WebSocketServer(options as ServerOptions);
  const socketsByAccount = new Map<string, Set<WebSocket>>();

  return async (req, res, next) => {
    const head = getUpgradeHead(req);
    if (!head) return next();
    const lookup = await findJob(gateway, res, req.params.id);
    // Reject the handshake itself: after an `error` message, the JS SDK would poll indefinitely.
    if (!lookup.ok) return sendError(res, lookup);
    const serializeResult = createResultSerializer(
      lookup.job.id,
      lookup.spec,
      createRequestFileUrlSigner(gateway, req),
    );
    const accountSockets = socketsByAccount.getOrInsertComputed(getCaller(res).account, () => new Set());
    if (accountSockets.size >= maxWatchersPerAccount) {
      const message = `The account has reached the limit of ${maxWatchersPerAccount} watchers per gateway.`;
      return sendError(res, createFailure('concurrency_limit', message));
    }
    res.detachSocket(req.socket);
    // A detached response never closes, so the socket ends the request's memory scope.
    const memoryScope = getMemoryScope();
    req.socket.once('close', () => memoryScope?.[Symbol.dispose]());
    server.handleUpgrade(req, req.socket, head, (socket) => {
      const disconnectController = new AbortController();
      const signal = AbortSignal.any([disconnectController.signal, gateway.shutdownSignal]);
      const pingTimer = setInterval(() => socket.ping(), pingIntervalMs);
      const shutdownListener = addAbortListener(gateway.shutdownSignal, () => socket.close(closeCodes.goingAway));
      accountSockets.add(socket);
      socket.on('error', () => socket.terminate());
      socket.once('close', () => {
        disconnectController.abort();
        accountSockets.delete(socket);
        clearInterval(pingTimer);
        shutdownListener[Symbol.dispose]();
      });

      const sendMessage = (json: string): Promise<unknown> =>
        raceWithSignal(new Promise((resolve) => socket.send(json, resolve)), signal);
      // If the socket closes without a final status, the SDKs fall back to polling.
      void streamJob(gateway.store, lookup.job, serializeResult, sendMessage, signal)
        .catch((error: unknown) => {
          if (!signal.aborted) logUnexpectedError(gateway.log)(error);
        })
        .finally(() => socket.close(closeCodes.normal));
    });
  };
}

/** Sends a `catchup` message with the first page of documents, a message per later document, and the final status. */
async function streamJob(
  store: Store,
  job: Job,
  serializeResult: ResultSerializer,
  sendMessage: (json: string) => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  const sendCatchup = (fields: object, documents: Buffer[] = []): Promise<unknown> =>
    sendMessage(`{"type":"catchup","data":${encodeStatusBody(fields, documents).toString()}}`);
  const { documents, cursor } = await readDocuments(store, job, serializeResult, 0);
  // Clients stop listening at the first terminal status, so it must not precede the last document.
  if (hasEnded(job) && cursor >= job.rowCount) {
    await sendCatchup(serializeJobStatus(job), documents);
    return;
  }
  // `splice` empties the array, so the buffers are not retained for the rest of the stream.
  await sendCatchup({ ...serializeJobStatus(job), status: 'scraping' }, documents.splice(0));
  getMemoryScope()?.recordBytes('documents', 0);

  for await (const page of followResults(store, job.id, { ...defaultPaging, cursor }, signal)) {
    for (const result of page.results) {
      const document = serializeResult(result);
      if (document) await sendMessage(JSON.stringify({ type: 'document', data: document }));
    }
    if (page.next !== null) continue;
    // Clients interpret `done` as completed, so any other terminal status is sent as `catchup`.
    if (page.job.status === 'completed') {
      await sendMessage(JSON.stringify({ type: 'done', data: serializeJobStatus(page.job) }));
    } else {
      await sendCatchup(serializeJobStatus(page.job));
    }
  }
}
