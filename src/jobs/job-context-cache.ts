import { LRUCache } from 'lru-cache';
import type { Keyring } from '../core/keyring.ts';
import type { ReadOptions } from '../core/options.ts';
import { getRenderReservation, prices } from '../pipeline/pricing.ts';
import type { JobStore } from '../store/jobs.ts';
import { handleBatchRequest } from './handlers/batch.ts';
import { CrawlHandler } from './handlers/crawl.ts';
import { handleMapRequest } from './handlers/map.ts';
import type { RequestHandler } from './handlers/request-handler.ts';
import { applyJobSecrets, type JobPlan, type JobSecrets, parseJobSpec } from './spec.ts';

/** The decoded definition of a running job. */
export interface JobContext {
  account: string;
  options: ReadOptions;
  plan: JobPlan;
  renderReservation: number;
  handleRequest: RequestHandler;
}

type HandlerFactory<Plan> = (plan: Plan, secrets: JobSecrets) => RequestHandler;

const handlerFactories: { [Plan in JobPlan as Plan['kind']]: HandlerFactory<Plan> } = {
  batch: () => handleBatchRequest,
  map: (plan) => (context) => handleMapRequest(plan, context),
  crawl(plan, { instructions }) {
    const handler = new CrawlHandler(plan, instructions);
    return (context) => handler.handleRequest(context);
  },
};

/**
 * Returns a function that loads a job's context, or undefined if the job is not running. A context holds decrypted
 * secrets, so it is evicted 30 s after its last use.
 */
export function createJobContextCache(
  jobStore: JobStore,
  keyring: Keyring,
): (id: string) => Promise<JobContext | undefined> {
  const cache = new LRUCache<string, JobContext>({
    max: 100,
    ttl: 30_000,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    ignoreFetchAbort: true,
    async fetchMethod(id) {
      const job = await jobStore.getJob(id);
      if (job?.status !== 'running') return undefined;
      const spec = parseJobSpec(job.spec);
      const secrets = keyring.decryptJson<JobSecrets>(job.secrets);
      const createHandler = handlerFactories[spec.kind] as HandlerFactory<JobPlan>;
      const { derived } = spec.options;
      // The instructions are the passage query, and are stored only encrypted.
      if (derived?.passages && secrets.instructions) derived.passages.query = secrets.instructions;
      return {
        account: job.account,
        plan: spec,
        options: applyJobSecrets(spec.options, secrets),
        renderReservation: spec.kind === 'map' ? prices.map : getRenderReservation(spec.options),
        handleRequest: createHandler(spec, secrets),
      };
    },
  });
  return (id) => cache.fetch(id);
}
