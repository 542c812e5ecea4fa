import * as z from 'zod';
import { createFailure, type Result } from '../core/failure.ts';
import type { HttpClient } from '../net/http/client.ts';

/** An account's credentials for a service that implements Firecrawl's v2 API. It is stored as encrypted JSON. */
export interface Provider {
  name: string;
  baseUrl: string;
  apiKey: string;
}

/** Stored as JSON in the job's spec. */
export interface ProviderCrawlParams {
  url: string;
  maxPages: number;
  include: string[];
  exclude: string[];
}

const requestTimeoutMs = 20_000;
const maxMessageChars = 300;
const maxDocumentCount = 300;
const maxCrawlBytes = 50_000_000;

const optionalStringSchema = z.string().optional().catch(undefined);
const documentSchema = z.object({
  markdown: optionalStringSchema,
  warning: optionalStringSchema,
  metadata: z
    .object({
      url: optionalStringSchema,
      sourceURL: optionalStringSchema,
      title: optionalStringSchema,
      error: optionalStringSchema,
      statusCode: z.number().optional().catch(undefined),
    })
    .catch({}),
});
const startResponseSchema = z.object({
  id: z.string().regex(/^[\w-]{1,200}$/),
  warning: optionalStringSchema.transform((warning) => warning?.slice(0, maxMessageChars)),
});
const statusResponseSchema = z.object({
  status: z.string(),
  completed: z.number().catch(0),
  total: z.number().catch(0),
  next: optionalStringSchema,
  data: z.array(documentSchema).catch([]),
});
const crawlErrorsResponseSchema = z.object({
  errors: z.array(z.object({ url: optionalStringSchema, error: optionalStringSchema })).catch([]),
  robotsBlocked: z.array(z.string()).catch([]),
});
const cancelResponseSchema = z.unknown();
const errorResponseSchema = z.object({ error: optionalStringSchema }).catch({});

export type ProviderDocument = z.output<typeof documentSchema>;
export type ProviderStatus = z.output<typeof statusResponseSchema>;
type ProviderResult<Value> = Result<{ value: Value; byteCount: number }>;

/** A client for a provider's crawl endpoints. It follows no redirects, so the API key is sent only to `baseUrl`. */
export class FirecrawlClient {
  readonly #httpClient: HttpClient;
  readonly #provider: Provider;

  constructor(httpClient: HttpClient, provider: Provider) {
    this.#httpClient = httpClient;
    this.#provider = provider;
  }

  startCrawl(params: ProviderCrawlParams): Promise<ProviderResult<z.output<typeof startResponseSchema>>> {
    return this.#sendRequest('POST', '', startResponseSchema, {
      url: params.url,
      limit: params.maxPages,
      includePaths: params.include,
      excludePaths: params.exclude,
      scrapeOptions: { formats: ['markdown'] },
    });
  }

  getCrawlStatus(crawlId: string, query = ''): Promise<ProviderResult<ProviderStatus>> {
    return this.#sendRequest('GET', `/${crawlId}${query}`, statusResponseSchema);
  }

  getCrawlErrors(crawlId: string): Promise<ProviderResult<z.output<typeof crawlErrorsResponseSchema>>> {
    return this.#sendRequest('GET', `/${crawlId}/errors`, crawlErrorsResponseSchema);
  }

  cancelCrawl(crawlId: string): Promise<ProviderResult<unknown>> {
    return this.#sendRequest('DELETE', `/${crawlId}`, cancelResponseSchema);
  }

  /**
   * Returns the documents of `firstResponse` and of the result pages after it, using only the query of each `next` URL.
   * Stops at `maxDocumentCount` and fails above `maxCrawlBytes`; a provider that obeys the page limit reaches neither.
   */
  async listDocuments(
    crawlId: string,
    firstResponse: ProviderStatus,
  ): Promise<Result<{ documents: ProviderDocument[] }>> {
    let documents = firstResponse.data;
    let nextUrl = firstResponse.next;
    let totalBytes = 0;
    while (nextUrl && documents.length < maxDocumentCount) {
      const response = await this.getCrawlStatus(crawlId, URL.parse(nextUrl, this.#provider.baseUrl)?.search);
      if (!response.ok) return response;
      totalBytes += response.byteCount;
      if (totalBytes > maxCrawlBytes) {
        const message = `The provider ${this.#provider.name} returned ${totalBytes} bytes of pages; the limit is ${maxCrawlBytes / 1e6} MB.`;
        return createFailure('unsupported_content', message);
      }
      documents = documents.concat(response.value.data);
      nextUrl = response.value.data.length > 0 ? response.value.next : undefined;
    }
    return { ok: true, documents };
  }

  async #sendRequest<Value>(
    method: string,
    path: string,
    schema: z.ZodType<Value>,
    body?: object,
  ): Promise<ProviderResult<Value>> {
    const { name, baseUrl, apiKey } = this.#provider;
    const response = await this.#httpClient.request(new URL(`${baseUrl}/v2/crawl${path}`), {
      method,
      headers: { authorization: `Bearer ${apiKey}`, ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(requestTimeoutMs),
    });
    if (!response.ok) {
      return createFailure(
        response.failure.code,
        `The request to the provider ${name} failed. ${response.failure.message}`,
      );
    }

    const { status } = response;
    const json = parseAndRedactJson(new TextDecoder().decode(response.body), apiKey);
    const validation = schema.safeParse(json);
    if (status < 300 && validation.success)
      return { ok: true, value: validation.data, byteCount: response.body.length };
    const providerMessage =
      errorResponseSchema.parse(json).error?.slice(0, maxMessageChars) ??
      "the response does not match Firecrawl's v2 API.";
    const code = [401, 402, 403].includes(status) ? 'target_refused' : 'fetch_failed';
    const permanent = status < 500 && status !== 408 && status !== 429;
    return createFailure(code, `The provider ${name} returned HTTP ${status}: ${providerMessage}`, {
      targetStatus: status,
      permanent,
    });
  }
}

/** Parses `json`, or returns undefined if it is invalid. Redacts `apiKey`, which a provider may quote in a message. */
function parseAndRedactJson(json: string, apiKey: string): unknown {
  try {
    return JSON.parse(json, (name, value: unknown) =>
      typeof value === 'string' && (name === 'error' || name === 'warning') ? value.replaceAll(apiKey, '[key]') : value,
    );
  } catch {
    return undefined;
  }
}
