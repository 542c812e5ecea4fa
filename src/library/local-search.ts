import { buildSearchOptions } from '../gateway/reader/search-options.ts';
import type { SearchParams } from '../gateway/reader/search-request.ts';
import { serializeSearchOutput } from '../gateway/reader/search-serializer.ts';
import { ReadService } from '../pipeline/read-service.ts';
import { SearchService } from '../providers/search-service.ts';
import { localCaller } from '../server/embedded.ts';
import type { Services } from '../server/services.ts';
import { requireSuccess } from './error.ts';
import { convertToResponse, loadDataUrls } from './responses.ts';
import type { SearchResponse } from './types.ts';

export async function searchWeb(
  services: Services,
  params: SearchParams,
  signal: AbortSignal,
): Promise<SearchResponse> {
  signal.throwIfAborted();
  const searchService = new SearchService({ ...services, readService: new ReadService(services) });
  const context = { caller: localCaller, signal, waitForSlot: true };
  const result = await searchService.searchWeb(context, buildSearchOptions(params));
  // A search that tracks changes has advanced its baseline, so it is returned even if `signal` has aborted since.
  if (!result.ok || !params.read?.track_changes) signal.throwIfAborted();
  const output = requireSuccess(result);
  const pages = output.results.map(({ read }) => (read?.ok ? read.page : undefined));
  return convertToResponse(serializeSearchOutput(params, output, await loadDataUrls(services.store.blobs, ...pages)));
}
