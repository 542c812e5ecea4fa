import { deserialize, serialize } from 'node:v8';
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import type { RenderRequest } from '../browser/render-types.ts';
import type { Result } from '../core/failure.ts';
import type { Keyring } from '../core/keyring.ts';
import { type ExtractOptions, hasCredentialsOrActions } from '../core/options.ts';
import type { Page } from '../core/page.ts';

/** An item of the render queue. */
export interface RenderMessage {
  request: RenderRequest;
  extract: ExtractOptions;
  timeoutMs: number;
  blobPrefix: string;
  reason: string;
}

/** `follow` is the URL of a document that the page navigated to, and that the static path must read. */
export type RenderResponse = Result<{ page: Page } | { follow: string }>;

type StoredRenderMessage = Omit<RenderMessage, 'blobPrefix'> & { folder: string };

const zstdOptions = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };

/** The bits of an encoded message's first byte. Format 1 messages are not compressed. */
const encodingFlags = { encrypted: 1, compressed: 2 };

/**
 * Compresses the message. Encrypts all of it if it has the caller's headers or actions, since its
 * document and cookies are private too.
 */
export function encodeRenderMessage({ blobPrefix, ...fields }: RenderMessage, keyring: Keyring): Uint8Array {
  const bytes = zstdCompressSync(
    serialize({ ...fields, folder: blobPrefix } satisfies StoredRenderMessage),
    zstdOptions,
  );
  if (hasCredentialsOrActions(fields.request.headers, fields.request.options)) {
    return Buffer.concat([Buffer.of(encodingFlags.compressed | encodingFlags.encrypted), keyring.encryptBytes(bytes)]);
  }
  return Buffer.concat([Buffer.of(encodingFlags.compressed), bytes]);
}

export function decodeRenderMessage(payload: Uint8Array, keyring: Keyring): RenderMessage {
  const flags = payload[0]!;
  let bytes = payload.subarray(1);
  if (flags & encodingFlags.encrypted) bytes = keyring.decryptBytes(bytes);
  if (flags & encodingFlags.compressed) bytes = zstdDecompressSync(bytes);
  const { folder: blobPrefix, ...fields } = deserialize(bytes) as StoredRenderMessage;
  return { ...fields, blobPrefix };
}
