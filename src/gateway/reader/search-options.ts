import type { SearchOptions } from '../../providers/search-service.ts';
import { buildReadOptions } from './read-request.ts';
import type { SearchParams } from './search-request.ts';

export function buildSearchOptions(params: SearchParams): SearchOptions {
  return {
    query: params.query,
    limit: params.limit,
    categories: [params.category],
    language: params.language,
    timeRange: params.time_range,
    includeDomains: params.include_domains,
    excludeDomains: params.exclude_domains,
    timeoutMs: params.timeout * 1000,
    read: params.read && buildReadOptions(params.read),
  };
}
