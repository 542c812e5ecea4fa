import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import * as z from 'zod';
import { computeShortHash } from '../../core/serialization.ts';
import { logUnexpectedError } from '../../store/outage.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller } from '../middleware/http.ts';
import type { ToolService } from '../../tools/tool-service.ts';

const loopbackOriginPattern = /^https?:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/;
const jobIdTtlMs = 3_600_000;

const initializeRequestSchema = z.object({ method: z.literal('initialize') });
const cancelNotificationSchema = z.object({
  method: z.literal('notifications/cancelled'),
  params: z.object({ requestId: z.union([z.string(), z.number()]) }),
});

/**
 * Answers CORS requests from loopback and from the origin of `publicUrl`, and rejects any other `Origin`.
 * It is not compared with `Host`, because
 * after DNS rebinding the attacker controls both headers.
 */
export function createOriginMiddleware({ publicUrl }: GatewayDependencies): RequestHandler {
  const publicOrigin = publicUrl && new URL(publicUrl).origin;
  return ({ method, headers }, res, next) => {
    const { origin } = headers;
    res.vary('Origin');
    if (origin === undefined) return next();
    if (origin === publicOrigin || loopbackOriginPattern.test(origin)) {
      res.set({
        'Access-Control-Allow-Origin': origin,
        'Access-Control-Expose-Headers': 'Mcp-Session-Id, WWW-Authenticate',
      });
      if (method !== 'OPTIONS') return next();
      // A preflight carries no API key, so it is answered before authentication.
      const allowedHeaders = headers['access-control-request-headers'] ?? '';
      res.set({
        'Access-Control-Allow-Methods': 'GET, POST, DELETE',
        'Access-Control-Allow-Headers': allowedHeaders,
        'Access-Control-Max-Age': '600',
      });
      return void res.status(204).end();
    }
    const message = `Origin ${JSON.stringify(origin)} may not call /mcp. It must be localhost or that of LEAFMILL_PUBLIC_URL.`;
    res.status(403).json({ jsonrpc: '2.0', error: { code: -32000, message }, id: null });
  };
}

/**
 * Handles MCP over HTTP without in-process state, so any gateway can handle any request. A client of the 2025 protocol
 * revisions cancels a call with a second request, which may reach another gateway. Each such client therefore gets a
 * session id, used only in the cache key that maps its request ids to job ids.
 */
export function createMcpHttpHandler(gateway: GatewayDependencies, toolService: ToolService): RequestHandler {
  const { store, log } = gateway;
  return async (req, res) => {
    const caller = getCaller(res);
    const sessionId = req.get('mcp-session-id');
    const computeCacheKey = (requestId: string | number): string =>
      computeShortHash(JSON.stringify(['mcp', caller.account, sessionId, requestId]));
    const onJobStarted = async (requestId: string | number, jobId: string): Promise<void> => {
      if (sessionId)
        await store.cache.putEntry(computeCacheKey(requestId), Buffer.from(jobId)).catch(logUnexpectedError(log));
    };

    if (initializeRequestSchema.safeParse(req.body).success) res.set('Mcp-Session-Id', randomUUID());
    const cancellation = cancelNotificationSchema.safeParse(req.body).data;
    if (cancellation) {
      const jobId = await store.cache.getEntry(computeCacheKey(cancellation.params.requestId), jobIdTtlMs);
      if (jobId) await toolService.jobs.cancelJob(caller, Buffer.from(jobId).toString());
    }

    // Load the SDK on first use: it has 2 MB of code, and many deployments serve no MCP client.
    const [{ toNodeHandler }, { createMcpHandler }, { createMcpServer }] = await Promise.all([
      import('@modelcontextprotocol/node'),
      import('@modelcontextprotocol/server'),
      import('./mcp-server.ts'),
    ]);
    const handler = createMcpHandler(() =>
      createMcpServer({
        toolService,
        caller,
        log,
        shutdownSignal: gateway.shutdownSignal,
        onJobStarted,
        structured: req.query['structured'] === 'true',
      }),
    );
    await toNodeHandler(handler)(req, res, req.body);
  };
}
