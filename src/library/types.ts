/// <reference lib="esnext.disposable" preserve="true" />
// The library's public types. They, and the declarations that they import, must not use Node's types.
import type * as z from 'zod';
import type { Action, FieldSelector } from '../core/options.ts';
import type {
  BaselineResponse,
  FailedPageResponse,
  JobResponse,
  MapResponse,
  PageResponse,
} from '../gateway/openapi/reader-responses.ts';
import type { SearchResponse } from '../gateway/openapi/search.ts';
import type { batchRequestSchema, crawlRequestSchema, mapRequestSchema } from '../gateway/reader/job-request.ts';
import type { parseRequestSchema, readRequestSchema } from '../gateway/reader/read-request.ts';
import type { searchRequestSchema } from '../gateway/reader/search-request.ts';

export type { BaselineResponse, FailedPageResponse, JobResponse, MapResponse, PageResponse, SearchResponse };

export interface LeafmillOptions {
  /** Private networks that may be read, in CIDR notation. The default is `LEAFMILL_ALLOW_NETWORKS`. */
  allowNetworks?: string[];
  /** Stores baselines, interrupted runs and cached pages. The default is a temporary directory. */
  dataDirectory?: string;
  /** The maximum number of concurrent pages. The default is 16. */
  concurrency?: number;
}

export interface FieldOptions {
  [name: string]: string | (Pick<FieldSelector, 'selector' | 'all' | 'attribute'> & { fields?: FieldOptions });
}

/** The parameters whose schema does not infer an input type. */
interface DeclaredParams {
  actions: Action[];
  fields: FieldOptions;
  read: Omit<ReadOptions, 'signal' | 'offset' | 'headers' | 'actions'>;
}

/** The Reader API's parameters of `Schema`, except `Argument`, which the method takes separately. */
type RequestOptions<Schema extends z.ZodType, Argument extends string = never> = {
  [Name in Exclude<keyof z.input<Schema>, Argument>]?: Name extends keyof DeclaredParams
    ? DeclaredParams[Name]
    : z.input<Schema>[Name];
} & {
  /** Cancels the call, which then throws `signal.reason`. */
  signal?: AbortSignal;
};

export interface ProgressOptions {
  /**
   * Receives the job's status as it runs. The last call follows the last result, and is the only one whose status is not
   * `running`. A tracked run can be resumed until that call has returned.
   */
  onProgress?: (job: JobResponse) => unknown;
}

export type ReadOptions = RequestOptions<typeof readRequestSchema, 'url'>;
export type ParseOptions = RequestOptions<typeof parseRequestSchema> & {
  /** The media type, for text formats that cannot be detected from the bytes. */
  content_type?: string;
};
export type MapOptions = RequestOptions<typeof mapRequestSchema, 'url'>;
export type SearchOptions = RequestOptions<typeof searchRequestSchema, 'query'>;
export type CrawlOptions = RequestOptions<typeof crawlRequestSchema, 'url'> & ProgressOptions;
export type BatchOptions = RequestOptions<typeof batchRequestSchema, 'urls'> & ProgressOptions;

/** A result of a crawl or a batch. `'error' in result` identifies a failed page. */
export type PageResult = PageResponse | FailedPageResponse;

/** Leafmill in the caller's process. Options and results are those of the Reader API. Failures throw `LeafmillError`. */
export interface Leafmill extends AsyncDisposable {
  read(url: string | URL, options?: ReadOptions): Promise<PageResponse>;
  /** Reads a file: a PDF, an office document, an image, HTML or text. */
  parse(bytes: Uint8Array, options?: ParseOptions): Promise<PageResponse>;
  map(url: string | URL, options?: MapOptions): Promise<MapResponse>;
  /** Searches the web. Requires `LEAFMILL_SEARXNG_URL`. */
  search(query: string, options?: SearchOptions): Promise<SearchResponse>;
  /** Yields a site's pages in completion order. Leaving the loop cancels the crawl. */
  crawl(url: string | URL, options?: CrawlOptions): AsyncIterable<PageResult>;
  /** Yields the pages of `urls` in completion order. Leaving the loop cancels the batch. */
  batch(urls: readonly (string | URL)[], options?: BatchOptions): AsyncIterable<PageResult>;
  listBaselines(): Promise<BaselineResponse[]>;
  /** Deletes a baseline and its interrupted runs. Returns false if there is no such baseline. */
  deleteBaseline(name: string): Promise<boolean>;
  /** Cancels the calls in progress, and stops the threads and the browser. Equivalent to disposal. */
  close(): Promise<void>;
}
