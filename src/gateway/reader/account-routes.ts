import express, { type Request, type RequestHandler, Router } from 'express';
import { createFailure } from '../../core/failure.ts';
import { handleValidatedRequest, sendResult } from '../account-results.ts';
import { AccountService, keyRequestSchema, usageRequestSchema } from '../../accounts/account-service.ts';
import { keyIdLength } from '../../accounts/api-keys.ts';
import { serializeAccount } from '../../accounts/serializers.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, sendFailure } from '../middleware/http.ts';
import { validateParams, validateStringParams } from '../../core/validation.ts';
import { createBaselineRouter } from './baseline-routes.ts';
import { revokeKeyRequestSchema } from './job-request.ts';

/** Includes revoked keys, because they remain stored. Does not apply to the admin API or the CLI. */
const maxKeysPerAccount = 1000;

/** Creates the routes for the caller's own account, usage, keys and baselines. */
export function createAccountRouter(gateway: GatewayDependencies, requireApiKey: RequestHandler): Router {
  const {
    store: { accounts },
    jobService,
  } = gateway;
  const accountService = new AccountService(accounts);

  return Router()
    .use(createBaselineRouter(gateway, requireApiKey))
    .get('/account', requireApiKey, async (_req, res) => {
      const account = await accounts.getAccount(getCaller(res).account);
      res.json(serializeAccount(account!));
    })
    .get('/account/usage', requireApiKey, ({ query }, res) =>
      handleValidatedRequest(res, validateStringParams(usageRequestSchema, query), (input) =>
        accountService.getUsage(getCaller(res).account, input),
      ),
    )
    .get('/account/keys', requireApiKey, async (_req, res) =>
      res.json({ keys: await accountService.listKeys(getCaller(res).account) }),
    )
    .post('/account/keys', requireApiKey, express.json({ type: () => true }), async ({ body = {} }, res) => {
      const { account } = getCaller(res);
      if ((await accountService.listKeys(account)).length >= maxKeysPerAccount) {
        const message = `The account has reached the limit of ${maxKeysPerAccount} keys, including revoked keys. Only the operator can create more.`;
        return sendFailure(res, createFailure('invalid_parameter', message));
      }
      await handleValidatedRequest(
        res,
        validateParams(keyRequestSchema, body),
        (input) => accountService.addKey(account, input),
        201,
      );
    })
    .delete('/account/keys/:id', requireApiKey, async ({ params, query }: Request<{ id: string }>, res) => {
      const options = validateStringParams(revokeKeyRequestSchema, query);
      if (!options.ok) return sendFailure(res, options);
      const { account } = getCaller(res);
      const activeKeys = (await accountService.listKeys(account)).filter(({ revoked }) => !revoked);
      if (activeKeys.every(({ id }) => params.id.startsWith(id))) {
        return sendFailure(
          res,
          createFailure('invalid_parameter', "Cannot revoke the account's last key. Create another key first."),
        );
      }
      const result = await accountService.revokeKey(account, params.id);
      if (result.ok && options.value.cancel_jobs)
        await jobService.cancelKeyJobs(account, params.id.slice(0, keyIdLength));
      sendResult(res, result);
    });
}
