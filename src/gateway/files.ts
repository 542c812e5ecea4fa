import type { Request, RequestHandler } from 'express';
import pLimit from 'p-limit';
import { createFailure } from '../core/failure.ts';
import type { MemoryScope } from '../core/memory-scope.ts';
import type { ActionResults, FilePath, Page } from '../core/page.ts';
import type { Keyring } from '../core/keyring.ts';
import { fileTtlMs } from '../pipeline/files.ts';
import type { GatewayDependencies } from './dependencies.ts';
import { getBaseUrl, sendFailure } from './middleware/http.ts';
import { createRequestScope } from './middleware/memory.ts';

/** Bounds the files that are loaded before their size, and thus their reservation, is known. */
const maxConcurrentLoads = 4;

/** Returns the download URL of a stored screenshot or PDF. */
export type FileUrlSigner = (path: FilePath) => string;

/** Returns a signer of URLs under `serviceUrl`. They need no API key and expire after 24 hours. */
export function createFileUrlSigner(keyring: Keyring, serviceUrl: string): FileUrlSigner {
  return (path) => {
    const expires = Math.floor((Date.now() + fileTtlMs) / 1000);
    return `${serviceUrl}/files/${path}?expires=${expires}&signature=${keyring.sign(`${path} ${expires}`)}`;
  };
}

/** Returns a signer of URLs under the base URL of `req`. */
export function createRequestFileUrlSigner(gateway: GatewayDependencies, req: Request): FileUrlSigner {
  return createFileUrlSigner(gateway.keyring, getBaseUrl(req, gateway.publicUrl));
}

/** Returns the page's `screenshot` and `actions`, with each file path replaced by its signed URL. */
export function serializePageFiles(
  { screenshot, actions }: Page,
  signFileUrl: FileUrlSigner,
): { screenshot?: string; actions?: ActionResults<string> } {
  return {
    screenshot: screenshot && signFileUrl(screenshot),
    actions: actions && {
      ...actions,
      screenshots: actions.screenshots.map(signFileUrl),
      pdfs: actions.pdfs.map(signFileUrl),
    },
  };
}

/** Serves a stored file if the URL's `signature` is valid and `expires` is in the future. */
export function createFileHandler(gateway: GatewayDependencies): RequestHandler<{ folder: string; name: string }> {
  const limitLoads = pLimit(maxConcurrentLoads);

  /** Loads a file. If the memory budget has no room for it, discards it, waits for a reservation and loads it again. */
  async function loadFile(scope: MemoryScope, prefix: string, name: string): Promise<Uint8Array | undefined> {
    const loadBlob = async (): Promise<Uint8Array | undefined> =>
      (await gateway.store.blobs.getBlobs(prefix, [name]))[0];
    const bytesOrSize = await limitLoads(async () => {
      const bytes = await loadBlob();
      return !bytes || scope.tryReserveBytes('file', bytes.length) ? bytes : bytes.length;
    });
    if (typeof bytesOrSize !== 'number') return bytesOrSize;
    await scope.reserveBytes('file', bytesOrSize);
    return loadBlob();
  }

  return async (req, res) => {
    // `folder` is the name of the path parameter in the published OpenAPI document.
    const { folder: prefix, name } = req.params;
    const { signature } = req.query;
    const expires = Number(req.query['expires']);
    const hasValidSignature =
      typeof signature === 'string' && gateway.keyring.verify(`${prefix}/${name} ${expires}`, signature);
    const isAuthorized = hasValidSignature && expires * 1000 > Date.now();
    // A signed URL names no account, so the files of one prefix share an account's part of the memory budget.
    const bytes = isAuthorized && (await loadFile(createRequestScope(req, res, `/files/${prefix}`), prefix, name));
    if (!bytes) {
      return sendFailure(
        res,
        createFailure('not_found', 'The file does not exist, signature is invalid, or expires is in the past.'),
      );
    }
    res.type(name).set('Cache-Control', 'private, max-age=3600').send(bytes);
  };
}
