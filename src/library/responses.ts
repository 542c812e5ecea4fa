import { extname, posix } from 'node:path';
import type { Page } from '../core/page.ts';
import type { FileUrlSigner } from '../gateway/files.ts';
import type { BlobStore } from '../store/blobs.ts';

const mediaTypeByExtension: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.pdf': 'application/pdf',
};

/** Loads the screenshots and PDFs of `pages`. Returns a function from their paths to `data:` URLs, as no server has them. */
export async function loadDataUrls(blobs: BlobStore, ...pages: (Page | undefined)[]): Promise<FileUrlSigner> {
  const paths = pages.flatMap((page) =>
    [page?.screenshot ?? [], page?.actions?.screenshots ?? [], page?.actions?.pdfs ?? []].flat(),
  );
  const dataUrls = new Map<string, string>();
  for (const path of paths) {
    const [bytes] = await blobs.getBlobs(posix.dirname(path), [posix.basename(path)]);
    dataUrls.set(path, `data:${mediaTypeByExtension[extname(path)]};base64,${bytes!.toBase64()}`);
  }
  return (path) => dataUrls.get(path)!;
}

/** Returns the output of a serializer as a client of the API receives it, without undefined properties. */
export function convertToResponse<Response>(body: object): Response {
  return omitUndefined(body) as Response;
}

function omitUndefined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(omitUndefined);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, child]) => child !== undefined);
  return Object.fromEntries(entries.map(([name, child]) => [name, omitUndefined(child)]));
}
