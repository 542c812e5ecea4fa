import { hash, timingSafeEqual } from 'node:crypto';
import express, { type RequestHandler, Router } from 'express';
import { createFailure } from '../../core/failure.ts';
import { handleValidatedRequest, sendResult } from '../account-results.ts';
import {
  AccountService,
  accountRequestSchema,
  grantRequestSchema,
  keyRequestSchema,
  limitsRequestSchema,
  revokeKeyRequestSchema,
  usageRequestSchema,
} from '../../accounts/account-service.ts';
import { keyIdLength } from '../../accounts/api-keys.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { parseBearerToken, sendFailure } from '../middleware/http.ts';
import { validateParams, validateStringParams } from '../../core/validation.ts';

/**
 * Rejects requests without the admin `token`. Compares hashes in constant time, so that timing reveals neither the
 * content nor the length of the token.
 */
function createAdminAuthMiddleware(token: string | undefined): RequestHandler {
  const hashToken = (text = ''): Buffer => hash('sha256', text, 'buffer');
  return (req, res, next) => {
    if (!token)
      return sendFailure(
        res,
        createFailure('not_found', 'The admin API is disabled because LEAFMILL_ADMIN_TOKEN is not set.'),
      );
    if (timingSafeEqual(hashToken(parseBearerToken(req.headers.authorization)), hashToken(token))) return next();
    sendFailure(
      res,
      createFailure(
        'invalid_api_key',
        'The admin token is missing or invalid. Send it in the header "Authorization: Bearer TOKEN".',
      ),
    );
  };
}

export function createAdminRouter({ store, jobService, adminToken }: GatewayDependencies): Router {
  const accountService = new AccountService(store.accounts);

  return Router()
    .use(createAdminAuthMiddleware(adminToken), express.json({ type: () => true }))
    .get('/accounts', async (_req, res) => res.json({ accounts: await accountService.listAccounts() }))
    .post('/accounts', ({ body = {} }, res) =>
      handleValidatedRequest(
        res,
        validateParams(accountRequestSchema, body),
        (input) => accountService.createAccount(input),
        201,
      ),
    )
    .get('/accounts/:name', async ({ params }, res) => sendResult(res, await accountService.getAccount(params.name)))
    .patch('/accounts/:name', ({ params, body = {} }, res) =>
      handleValidatedRequest(res, validateParams(limitsRequestSchema, body), (input) =>
        accountService.setLimits(params.name, input),
      ),
    )
    .get('/accounts/:name/usage', ({ params, query }, res) =>
      handleValidatedRequest(res, validateStringParams(usageRequestSchema, query), (input) =>
        accountService.getUsage(params.name, input),
      ),
    )
    .post('/accounts/:name/grants', ({ params, body = {} }, res) =>
      handleValidatedRequest(res, validateParams(grantRequestSchema, body), (input) =>
        accountService.grantCredits(params.name, input),
      ),
    )
    .post('/accounts/:name/keys', ({ params, body = {} }, res) =>
      handleValidatedRequest(
        res,
        validateParams(keyRequestSchema, body),
        (input) => accountService.addKey(params.name, input),
        201,
      ),
    )
    .delete('/accounts/:name/keys/:id', ({ params, query }, res) =>
      handleValidatedRequest(res, validateStringParams(revokeKeyRequestSchema, query), async (input) => {
        const result = await accountService.revokeKey(params.name, params.id);
        if (result.ok && input.cancel_jobs)
          await jobService.cancelKeyJobs(params.name, params.id.slice(0, keyIdLength));
        return result;
      }),
    );
}
