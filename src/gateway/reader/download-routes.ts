import { type Request, type RequestHandler, type Response, Router } from 'express';
import * as z from 'zod';
import { createFailure } from '../../core/failure.ts';
import type { Keyring } from '../../core/keyring.ts';
import { validateStringParams } from '../../core/validation.ts';
import type { JobLookupResult } from '../../jobs/job-service.ts';
import { parseJobSpec } from '../../jobs/spec.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import { getCaller, sendFailure } from '../middleware/http.ts';
import { JobExporter } from './job-export.ts';

type JobIdRequest = Request<{ id: string }>;

const tokenTtlMs = 300_000;

export const downloadRequestSchema = z.strictObject({
  format: z
    .enum(['zip', 'ndjson'])
    .default('zip')
    .describe('`zip` has a Markdown file per page, `index.ndjson` and `job.json`. `ndjson` has a line per result.'),
  token: z.string().optional().describe('A download token of this job, in place of the API key.'),
});

export const downloadTokenResponseSchema = z.object({
  token: z.string().describe('Authorizes downloads of this job that start within 5 minutes.'),
  expires_at: z.iso.datetime(),
});

const formatTokenPayload = (jobId: string, expiresAt: number): string => `download ${jobId} ${expiresAt}`;

function isValidToken(keyring: Keyring, jobId: string, token: string): boolean {
  const [expiresText, signature = ''] = token.split('.');
  const expiresAt = Number(expiresText);
  return expiresAt > Date.now() && keyring.verify(formatTokenPayload(jobId, expiresAt), signature);
}

/** Creates the routes that return a job's results as one file. */
export function createDownloadRouter(gateway: GatewayDependencies, requireApiKey: RequestHandler): Router {
  const { store, keyring, jobService } = gateway;

  const requireApiKeyOrToken: RequestHandler = (req, res, next) =>
    req.query['token'] ? next() : requireApiKey(req, res, next);

  async function findJobByToken(id: string, token: string): Promise<JobLookupResult> {
    const job = isValidToken(keyring, id, token) ? await store.jobs.getJob(id) : undefined;
    if (!job) return createFailure('not_found', 'The job does not exist, or token is invalid or has expired.');
    return { ok: true, job, spec: parseJobSpec(job.spec) };
  }

  async function sendToken(req: JobIdRequest, res: Response): Promise<void> {
    const lookup = await jobService.findJob(getCaller(res), req.params.id);
    if (!lookup.ok) return sendFailure(res, lookup);
    const expiresAt = Date.now() + tokenTtlMs;
    const token = `${expiresAt}.${keyring.sign(formatTokenPayload(lookup.job.id, expiresAt))}`;
    res.status(201).json({ token, expires_at: new Date(expiresAt).toISOString() });
  }

  async function sendDownload(req: JobIdRequest, res: Response): Promise<void> {
    const params = validateStringParams(downloadRequestSchema, req.query);
    if (!params.ok) return sendFailure(res, params);
    const { format, token } = params.value;
    const { id } = req.params;
    const lookup = await (token ? findJobByToken(id, token) : jobService.findJob(getCaller(res), id));
    if (!lookup.ok) return sendFailure(res, lookup);
    const exporter = new JobExporter(store, lookup.job, lookup.spec, createRequestFileUrlSigner(gateway, req));
    res.attachment(`${lookup.spec.kind}-${id}.${format}`);
    res.type(format === 'zip' ? 'application/zip' : 'application/x-ndjson').flushHeaders();
    try {
      await (format === 'zip' ? exporter.writeZip(res) : exporter.writeNdjson(res));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
    }
  }

  return Router()
    .post('/jobs/:id/download-token', requireApiKey, sendToken)
    .get('/jobs/:id/download', requireApiKeyOrToken, sendDownload);
}
