import express, { type Request, type RequestHandler, type Response, Router } from 'express';
import type * as z from 'zod';
import { createFailure, type Result } from '../../core/failure.ts';
import type { Provider } from '../../providers/firecrawl-client.ts';
import type { Caller } from '../../store/accounts.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import {
  createAuthMiddleware,
  getBaseUrl,
  getCaller,
  createDisconnectSignal,
  sendFailure,
} from '../middleware/http.ts';
import { validateParams } from '../../core/validation.ts';
import { createOriginMiddleware, createMcpHttpHandler } from './mcp-route.ts';
import {
  crawlToolRequestSchema,
  mapToolRequestSchema,
  providerRequestSchema,
  scrapeToolRequestSchema,
  searchToolRequestSchema,
  type ToolJobResult,
} from '../../tools/schemas.ts';
import { ToolService } from '../../tools/tool-service.ts';

/** Below 30 seconds, the default timeout of many proxies and HTTP clients. */
const defaultWaitSeconds = 25;
const maxWaitSeconds = 60;

/** Returns the wait time of the `Prefer` header (RFC 7240), at most `maxWaitSeconds`, or else `fallbackSeconds`. */
function getWaitSeconds(req: Request, fallbackSeconds: number): number {
  const preferHeader = req.get('prefer') ?? '';
  const waitMatch = /\bwait=(\d+)/i.exec(preferHeader);
  if (waitMatch) return Math.min(Number(waitMatch[1]), maxWaitSeconds);
  return /\brespond-async\b/i.test(preferHeader) ? 0 : fallbackSeconds;
}

export function createToolsRouter(gateway: GatewayDependencies): Router {
  const toolService = new ToolService(gateway);
  const { jobs, providerCrawls } = toolService;
  const requireApiKey = createAuthMiddleware(gateway.store.accounts, sendFailure);
  const jsonParser = express.json({ type: () => true, limit: 1_000_000 });

  /** Sends an ended job with status 200, and a running job with status 202 and a `Location` to poll. */
  function sendJob(req: Request, res: Response, result: ToolJobResult): void {
    if (!result.ok) return sendFailure(res, result);
    const { id, status } = result.job;
    if (status === 'running') res.status(202).location(`${getBaseUrl(req, gateway.publicUrl)}/v1/tools/jobs/${id}`);
    res.json(result.job);
  }

  /** Waits until the job ends, `waitSeconds` elapse, the client disconnects or shutdown starts. */
  async function waitForJob(res: Response, id: string, waitSeconds: number): Promise<ToolJobResult> {
    const timeoutController = new AbortController();
    using _timer = setTimeout(() => timeoutController.abort(), waitSeconds * 1000);
    if (waitSeconds === 0) timeoutController.abort();
    const signal = AbortSignal.any([timeoutController.signal, createDisconnectSignal(res), gateway.shutdownSignal]);
    return jobs.waitForJob(getCaller(res), id, { signal });
  }

  function createJobHandler<Arguments>(
    schema: z.ZodType<{ arguments: Arguments }>,
    startJob: (caller: Caller, args: Arguments) => Promise<Result<{ id: string }>>,
  ): RequestHandler {
    return async (req, res) => {
      const params = validateParams(schema, req.body ?? {});
      if (!params.ok) return sendFailure(res, params);
      const startResult = await startJob(getCaller(res), params.value.arguments);
      if (!startResult.ok) return sendFailure(res, startResult);
      const result = await waitForJob(res, startResult.id, getWaitSeconds(req, defaultWaitSeconds));
      // A disconnected client has not received the job id, so it would pay for pages that it cannot retrieve.
      if (res.closed) await jobs.cancelJob(getCaller(res), startResult.id);
      else sendJob(req, res, result);
    };
  }

  /** Creates the handler of a tool that returns a completed job. */
  function createCallHandler<Arguments>(
    schema: z.ZodType<{ arguments: Arguments }>,
    callTool: (caller: Caller, args: Arguments, signal: AbortSignal) => Promise<ToolJobResult>,
  ): RequestHandler {
    return async (req, res) => {
      const params = validateParams(schema, req.body ?? {});
      if (!params.ok) return sendFailure(res, params);
      sendJob(req, res, await callTool(getCaller(res), params.value.arguments, createDisconnectSignal(res)));
    };
  }

  const restRouter = Router()
    .post(
      '/web_crawl',
      requireApiKey,
      jsonParser,
      createJobHandler(crawlToolRequestSchema, toolService.startCrawl.bind(toolService)),
    )
    .post(
      '/web_map',
      requireApiKey,
      jsonParser,
      createJobHandler(mapToolRequestSchema, toolService.startMap.bind(toolService)),
    )
    .post(
      '/web_scrape',
      requireApiKey,
      jsonParser,
      createCallHandler(scrapeToolRequestSchema, toolService.scrapePage.bind(toolService)),
    )
    .post(
      '/web_search',
      requireApiKey,
      jsonParser,
      createCallHandler(searchToolRequestSchema, toolService.searchWeb.bind(toolService)),
    )
    .get('/jobs/:id', requireApiKey, async (req: Request<{ id: string }>, res) => {
      const result = await waitForJob(res, req.params.id, getWaitSeconds(req, 0));
      if (!result.ok) return sendFailure(res, result);
      res.json(result.job);
    })
    .delete('/jobs/:id', requireApiKey, async (req: Request<{ id: string }>, res) =>
      sendJob(req, res, await jobs.cancelJob(getCaller(res), req.params.id)),
    )
    .put('/provider', requireApiKey, jsonParser, async (req, res) => {
      const params = validateParams(providerRequestSchema, req.body ?? {});
      if (!params.ok) return sendFailure(res, params);
      const { name, base_url, api_key: apiKey } = params.value;
      const provider = { name, apiKey, baseUrl: new URL(base_url).href.replace(/(?:\/v2)?\/*$/, '') };
      await providerCrawls.setProvider(getCaller(res), provider);
      sendProvider(res, provider);
    })
    .get('/provider', requireApiKey, async (_req, res) =>
      sendProvider(res, await providerCrawls.getProvider(getCaller(res))),
    )
    .delete('/provider', requireApiKey, async (_req, res) => {
      await providerCrawls.setProvider(getCaller(res));
      res.status(204).end();
    });

  return Router()
    .use('/v1/tools', restRouter)
    .all(
      '/mcp',
      createOriginMiddleware(gateway),
      requireApiKey,
      jsonParser,
      createMcpHttpHandler(gateway, toolService),
    );
}

function sendProvider(res: Response, provider: Provider | undefined): void {
  if (!provider) {
    return sendFailure(
      res,
      createFailure('not_found', 'The account has no provider key. Store one with PUT /v1/tools/provider.'),
    );
  }
  res.json({ name: provider.name, base_url: provider.baseUrl });
}
