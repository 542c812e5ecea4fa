import { serializeFailure } from '../../core/failure-serializer.ts';
import type { SearchOutput } from '../../providers/search-service.ts';
import type { FileUrlSigner } from '../files.ts';
import { serializePage } from './page-serializer.ts';
import type { SearchParams } from './search-request.ts';

export function serializeSearchOutput(
  params: SearchParams,
  { results, credits, warnings }: SearchOutput,
  signFileUrl: FileUrlSigner,
): object {
  const range = { maxChars: params.read?.max_chars };
  return {
    query: params.query,
    credits,
    warnings,
    results: results.map(({ position, url, title, description, published, imageUrl, read }) => ({
      position,
      url,
      title,
      description,
      published,
      image_url: imageUrl,
      page: read?.ok ? serializePage(url, read.page, read.credits, range, signFileUrl) : undefined,
      error: read?.ok === false ? serializeFailure(read.failure) : undefined,
    })),
  };
}
