import { createFailure, type Failed, type Result } from '../core/failure.ts';

const maxUrlLength = 8192;

/**
 * Parses a user-supplied URL. The scheme defaults to `https`. Failure messages never include `text`, which may contain
 * a password.
 */
export function parseRequestUrl(text: string): Result<{ url: URL }> {
  const input = text.trim();
  if (!input) return createFailure('invalid_url', 'The URL is empty.');
  if (/^(?:[.~]*[/\\](?!\/)|[a-z]:\\)/i.test(input)) {
    return createFailure(
      'invalid_url',
      'The value is a path, not a URL. Expected a URL such as https://example.com/page.',
    );
  }
  // In `localhost:3000/x` a port follows the colon, so the prefix is a host and not a scheme.
  const hasScheme = /^(?:https?:|tel:|[a-z][a-z\d+.-]*:(?!\d+(?:[/?#]|$)))/i.test(input);
  if (!hasScheme && /^(?:https?\/\/|\d+$)/i.test(input)) return createMalformedUrlFailure();
  return resolveHttpUrl(hasScheme ? input : `https://${input}`);
}

/**
 * Resolves `reference`, such as a `Location` header, against `base`. Fails unless the result is a valid HTTP(S) URL.
 */
export function resolveHttpUrl(reference: string, base?: URL): Result<{ url: URL }> {
  if (reference.length > maxUrlLength) {
    const limit = maxUrlLength.toLocaleString('en');
    const length = reference.length.toLocaleString('en');
    return createFailure('invalid_url', `The URL is longer than ${limit} characters (length: ${length}).`);
  }
  const url = URL.parse(reference, base?.href);
  if (!url) return createMalformedUrlFailure();
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    // The parser reads the username in `name:password@host` as a scheme, which must not appear in the message.
    const mayBeUsername = !url.host && url.pathname.includes('@') && url.protocol !== 'mailto:';
    const schemeSuffix = mayBeUsername ? '' : `, not ${url.protocol}`;
    return createFailure('invalid_url', `The URL must start with http:// or https://${schemeSuffix}`);
  }
  const isValidHostname = /^(?:\[.+\]|(?:[\w-]+\.)*[\w-]+\.?)$/.test(url.hostname);
  if (!isValidHostname || url.port === '0') return createMalformedUrlFailure();
  return { ok: true, url };
}

function createMalformedUrlFailure(): Failed {
  return createFailure(
    'invalid_url',
    'The URL has no valid host and port. Expected a URL such as https://example.com/page.',
  );
}

/** Returns the host, without the brackets of an IPv6 literal, and the explicit or default port. */
export function getHostAndPort(url: URL): { host: string; port: number } {
  const host = url.hostname.startsWith('[') ? url.hostname.slice(1, -1) : url.hostname;
  return { host, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) };
}

/** Returns the request target. Unlike `pathname + search`, it preserves the `?` of an empty query. */
export function getPathAndQuery({ href, protocol }: URL): string {
  const fragmentIndex = href.indexOf('#');
  return href.slice(href.indexOf('/', protocol.length + 2), fragmentIndex < 0 ? undefined : fragmentIndex);
}

/** Returns the URL's `user:password` as a Basic `Authorization` header value, or undefined if it has none. */
export function buildBasicAuthHeader({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  const bytes = `${username}:${password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return `Basic ${btoa(bytes)}`;
}

export function stripCredentials(url: URL): URL {
  return Object.assign(new URL(url), { username: '', password: '' });
}

/**
 * Decodes percent-encoded unreserved characters (`%7E` to `~`) and uppercases all other escapes (`%c3` to `%C3`), as in
 * RFC 3986, section 6.2.2. Hashes of the result are stored as URL keys, so the output must not change.
 */
export function normalizePercentEncoding(text: string): string {
  return text.replace(/%[\da-f]{2}/gi, (escape) => {
    const character = String.fromCharCode(Number.parseInt(escape.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escape.toUpperCase();
  });
}
