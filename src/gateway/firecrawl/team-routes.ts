import { randomBytes } from 'node:crypto';
import express, { type Response, Router } from 'express';
import * as z from 'zod';
import { countTotalPages } from '../../jobs/results.ts';
import { getWebhookSecret, setWebhookSecret } from '../../webhooks/subscription.ts';
import type { Account } from '../../store/accounts.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller } from '../middleware/http.ts';
import { validateParams } from '../../core/validation.ts';
import { formatIsoTime } from './document.ts';
import { sendError } from './errors.ts';
import { createObjectSchema } from './schema.ts';

export const webhookSecretRequestSchema = createObjectSchema({
  secret: z.string().min(16).max(256).optional().describe('If omitted, a random secret is generated.'),
});

/** The balance reported for an unmetered account, because the SDKs require a number. */
const unmeteredBalance = 99_999_999;
const dayMs = 86_400_000;

/** Creates the routes for the account's credits, usage, concurrency, queue status and webhook secret. */
export function createTeamRouter({ store: { accounts, jobs }, keyring }: GatewayDependencies): Router {
  const getAccount = async (res: Response): Promise<Account> => (await accounts.getAccount(getCaller(res).account))!;

  return Router()
    .get('/team/credit-usage', async (_req, res) => {
      const { metered, available, granted } = await getAccount(res);
      const remainingCredits = metered ? available : unmeteredBalance;
      const planCredits = metered ? granted : unmeteredBalance;
      const data = { remainingCredits, planCredits, billingPeriodStart: null, billingPeriodEnd: null };
      res.json({ success: true, data });
    })
    .get('/team/credit-usage/historical', async (req, res) => {
      const groupByKey = req.query['byApiKey'] === 'true';
      const periods = new Map<string, { startDate: string; endDate: string; apiKey?: string; creditsUsed: number }>();
      for (const { day, keyId, credits } of await accounts.listUsage(getCaller(res).account)) {
        const date = new Date(day * dayMs);
        const getMonthStart = (monthOffset: number): string =>
          formatIsoTime(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + monthOffset));
        const period = {
          startDate: getMonthStart(0),
          endDate: getMonthStart(1),
          apiKey: groupByKey ? keyId : undefined,
        };
        periods.getOrInsert(JSON.stringify(period), { ...period, creditsUsed: 0 }).creditsUsed += credits;
      }
      res.json({ success: true, periods: [...periods.values()] });
    })
    .get('/concurrency-check', async (_req, res) => {
      const { running, concurrency } = await getAccount(res);
      res.json({ success: true, concurrency: running, maxConcurrency: concurrency });
    })
    .get('/team/queue-status', async (_req, res) => {
      const { name, running, concurrency, chargedAt } = await getAccount(res);
      const activeJobs = await jobs.listActiveJobs(name);
      const waitingCount = activeJobs.reduce(
        (sum, job) => sum + countTotalPages(job) - job.completed - job.failed - job.running,
        0,
      );
      res.json({
        success: true,
        jobsInQueue: running + waitingCount,
        activeJobsInQueue: running,
        waitingJobsInQueue: waitingCount,
        maxConcurrency: concurrency,
        mostRecentSuccess: chargedAt ? formatIsoTime(chargedAt) : null,
      });
    })
    .get('/team/webhook-secret', async (_req, res) => {
      res.json({ success: true, secret: await getWebhookSecret(accounts, keyring, getCaller(res).account) });
    })
    .post('/team/webhook-secret', express.json({ type: () => true }), async (req, res) => {
      const params = validateParams(webhookSecretRequestSchema, req.body ?? {});
      if (!params.ok) return sendError(res, params);
      const { secret = randomBytes(32).toString('base64url') } = params.value;
      await setWebhookSecret(accounts, keyring, getCaller(res).account, secret);
      res.json({ success: true, secret });
    });
}
