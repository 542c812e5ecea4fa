import type { Logger } from '../core/log.ts';
import type { Keyring } from '../core/keyring.ts';
import type { JobService } from '../jobs/job-service.ts';
import type { HttpClient } from '../net/http/client.ts';
import type { AddressGuard } from '../net/egress/guard.ts';
import type { LlmService } from '../pipeline/llm/llm-service.ts';
import type { ReadService } from '../pipeline/read-service.ts';
import type { SearchService } from '../providers/search-service.ts';
import type { Store } from '../store/store.ts';

/** The services and settings that the routers of all API dialects use. */
export interface GatewayDependencies {
  store: Store;
  readService: ReadService;
  jobService: JobService;
  searchService: SearchService;
  llmService: LlmService;
  keyring: Keyring;
  log: Logger;
  /** Sends outbound requests on behalf of an account, through the address guard. */
  client: HttpClient;
  /** Validates the destination addresses of webhooks. */
  webhookGuard: AddressGuard;
  /** The external base URL (`LEAFMILL_PUBLIC_URL`). */
  publicUrl?: string;
  /** `LEAFMILL_ADMIN_TOKEN`. The admin API is disabled if it is undefined. */
  adminToken?: string;
  /** The largest `max_pages` that `web_crawl` accepts without a provider key (`LEAFMILL_HOUSE_MAX_PAGES`). */
  maxLocalCrawlPages?: number;
  /** Aborts when shutdown starts. It ends streaming responses, which could otherwise last for hours. */
  shutdownSignal: AbortSignal;
}
