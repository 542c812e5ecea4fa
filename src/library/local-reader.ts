import type * as z from 'zod';
import type { ReadResult } from '../core/page.ts';
import { serializePage } from '../gateway/reader/page-serializer.ts';
import {
  buildContentOptions,
  buildReadOptions,
  type parseRequestSchema,
  type readRequestSchema,
} from '../gateway/reader/read-request.ts';
import { type ReadContext, ReadService, type Upload } from '../pipeline/read-service.ts';
import { localCaller } from '../server/embedded.ts';
import type { Services } from '../server/services.ts';
import { requireSuccess } from './error.ts';
import { convertToResponse, loadDataUrls } from './responses.ts';
import type { PageResponse } from './types.ts';

type ReadParams = z.output<typeof readRequestSchema>;
type ParseParams = z.output<typeof parseRequestSchema>;

/** Runs single reads on embedded services. It imports no job code, so that `leafmill read` starts quickly. */
export class LocalReader {
  readonly #services: Services;
  readonly #readService: ReadService;

  constructor(services: Services) {
    this.#services = services;
    this.#readService = new ReadService(services);
  }

  readPage(params: ReadParams, signal: AbortSignal): Promise<PageResponse> {
    const options = { ...buildReadOptions(params), storeInCache: params.max_age > 0 };
    return this.#runRead(params, signal, (context) => this.#readService.readPage(context, params.url, options));
  }

  readUpload(upload: Upload, params: ParseParams, signal: AbortSignal): Promise<PageResponse> {
    return this.#runRead(params, signal, (context) =>
      this.#readService.readUpload(context, upload, buildContentOptions(params)),
    );
  }

  async #runRead(
    params: ParseParams,
    signal: AbortSignal,
    read: (context: ReadContext) => Promise<ReadResult>,
  ): Promise<PageResponse> {
    signal.throwIfAborted();
    const result = await read({ caller: localCaller, signal, waitForSlot: true });
    // A successful read has advanced its baseline, so it is returned even if `signal` has aborted since.
    if (!result.ok) signal.throwIfAborted();
    const { page, credits } = requireSuccess(result);
    const range = { offset: params.offset, maxChars: params.max_chars };
    const getDataUrl = await loadDataUrls(this.#services.store.blobs, page);
    return convertToResponse(serializePage(params.url ?? page.finalUrl, page, credits, range, getDataUrl));
  }
}
