import express, { type Express, type RequestHandler } from 'express';
import type { Logger } from '../core/log.ts';
import type { Metrics } from '../core/metrics.ts';
import type { Caller } from '../store/accounts.ts';
import { createAdminRouter } from './admin/router.ts';
import { renderBotPage } from './bot-page.ts';
import { createDashboardRouter } from './dashboard/router.ts';
import { createFileHandler } from './files.ts';
import { rejectV1Routes } from './firecrawl/unsupported-routes.ts';
import { createFirecrawlRouter } from './firecrawl/router.ts';
import type { GatewayDependencies } from './dependencies.ts';
import { createErrorHandler, sendFailure, createNotFoundHandler } from './middleware/http.ts';
import { createOpenApiRouter } from './openapi/router.ts';
import { createReaderRouter } from './reader/router.ts';
import { createToolsRouter } from './tools/router.ts';

export interface AppDependencies {
  log: Logger;
  metrics: Metrics;
  userAgent: string;
  /** Returns the reason why this process must not receive work, or undefined if it is ready. */
  getNotReadyReason(): Promise<string | undefined>;
  /** Undefined in a process without the gateway role. */
  gateway?: GatewayDependencies;
}

/** Creates the HTTP app of a process: probes, metrics and the bot page, plus all APIs if `gateway` is set. */
export function createApp({
  log,
  metrics,
  userAgent,
  getNotReadyReason: unreadiness,
  gateway,
}: AppDependencies): Express {
  const app = express();
  // Trusting X-Forwarded-* headers is safe: they affect only the URLs in the response to the same request.
  app.set('trust proxy', true).disable('x-powered-by').disable('etag');

  app.get('/healthz', (_req, res) => res.json({ status: 'ok' }));
  app.get('/readyz', async (_req, res) => {
    const reason = await unreadiness();
    res.status(reason ? 503 : 200).json({ status: reason ? 'unready' : 'ready', reason });
  });
  app.get('/metrics', async (_req, res) =>
    res.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );
  app.get('/bot', (_req, res) => res.send(renderBotPage(userAgent)));

  if (gateway) {
    app.use(createRequestLogger(log), (_req, res, next) => {
      res.set({ 'X-Content-Type-Options': 'nosniff', 'Cache-Control': 'no-store' });
      next();
    });
    app.use('/api/v1', createReaderRouter(gateway));
    app.use('/v2', createFirecrawlRouter(gateway));
    app.use('/admin/v1', createAdminRouter(gateway));
    app.use(rejectV1Routes, createToolsRouter(gateway), createDashboardRouter(), createOpenApiRouter(gateway));
    app.get('/files/:folder/:name', createFileHandler(gateway));
  }
  return app.use(createNotFoundHandler(sendFailure), createErrorHandler(log, sendFailure));
}

/** Logs one line per request. Omits the query string and the body, which contain target URLs and secrets. */
function createRequestLogger(log: Logger): RequestHandler {
  return ({ method, path }, res, next) => {
    const startedAt = performance.now();
    res.once('close', () => {
      const { caller, error } = res.locals as { caller?: Caller; error?: string };
      const status = res.writableFinished ? res.statusCode : 'hung_up';
      log.info(
        { method, path, status, error, account: caller?.account, ms: Math.round(performance.now() - startedAt) },
        'Request',
      );
    });
    next();
  };
}
