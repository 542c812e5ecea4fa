import type { ReadOptions } from '../core/options.ts';
import type { CrawlPlan, JobSecrets, MapPlan } from './spec.ts';

/** Subscribes a webhook to the results of job `id` from index `cursor`. Must be idempotent. */
export type SubscribeWebhook = (account: string, id: string, cursor: number) => Promise<void>;

export interface CreateJobOptions {
  /** An idempotency key: a second call with the same id creates nothing. */
  id?: string;
  plan: { kind: 'batch'; urls: string[] } | CrawlPlan | MapPlan;
  options: ReadOptions;
  /** A limit below the account's concurrency. */
  concurrency?: number;
  responseOptions?: unknown;
  /** Encrypted with the caller's headers and actions, and erased with them when the job ends. */
  secrets?: Partial<JobSecrets>;
  subscribeWebhook?: SubscribeWebhook;
}
