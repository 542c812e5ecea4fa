import { createFailure, type Failed } from '../../core/failure.ts';
import { SlowTransferError } from './body-reservation.ts';
import { BlockedAddressError } from '../egress/dialer.ts';
import { OutboundProxyError } from '../egress/outbound-proxy.ts';

/** Causes by error code. The first matching pattern applies. */
const errorCauses: [code: RegExp, cause: string, permanent: boolean][] = [
  [/^(?:ENOTFOUND|ENODATA|EINVAL)$/, 'the hostname was not found in DNS', true],
  [/^EAI_/, 'the DNS lookup failed', false],
  [/^ECONNREFUSED$/, 'the connection was refused', false],
  [
    /^(?:ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE|ERR_HTTP2_(?:STREAM|SESSION)_\w+)$/,
    'the connection closed before the response was complete',
    false,
  ],
  [/^ETIMEDOUT$/, 'the connection timed out', false],
  [/^E(?:HOST|NET)UNREACH$/, 'there is no route to the host', false],
  [/^CERT_HAS_EXPIRED$/, 'its TLS certificate has expired', true],
  [/^ERR_TLS_CERT_ALTNAME/, 'its TLS certificate is for another host', true],
  [/CERT|^UNABLE_TO_|^INVALID_(?:CA|PURPOSE)$/, 'its TLS certificate is not trusted', true],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'the port does not use TLS; try http://', true],
  [/^(?:ERR_SSL_|ERR_TLS_|EPROTO$)/, 'the TLS handshake failed', false],
  [/^HPE_HEADER_OVERFLOW$/, 'the response headers exceed the limit of 256 KiB', true],
  [/^(?:HPE_|ERR_HTTP2_ERROR$)/, 'the response is not valid HTTP', true],
];

/** Converts a connection or request error to a failure. The message includes only the host of `url`. */
export function classifyNetworkError(error: unknown, url: URL): Failed {
  if (error instanceof BlockedAddressError) return createFailure('invalid_url', error.message);
  const { code = '', message } = error as NodeJS.ErrnoException;
  const messagePrefix = `Could not fetch from ${url.host}`;
  if (error instanceof OutboundProxyError || error instanceof SlowTransferError)
    return createFailure('fetch_failed', `${messagePrefix}: ${message}.`);
  // A handshake error during a pending write has the code EPROTO, with the OpenSSL reason only in `message`.
  const isPlaintextPort = code === 'EPROTO' && /wrong version number|packet length too long/.test(message);
  const effectiveCode = isPlaintextPort ? 'WRONG_VERSION_NUMBER' : code;
  const [, cause, permanent] = errorCauses.find(([pattern]) => pattern.test(effectiveCode)) ?? [];
  const codeSuffix = code ? ` (${code})` : '';
  return createFailure(
    'fetch_failed',
    `${messagePrefix}: ${cause ?? message}${codeSuffix}.`,
    permanent ? { permanent } : {},
  );
}
