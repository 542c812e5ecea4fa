import { createFailure, type Failed, type Result } from '../../core/failure.ts';
import type { FetchedDocument } from '../../core/response.ts';
import { buildBasicAuthHeader, resolveHttpUrl, stripCredentials } from '../url.ts';
import type { HttpClient, HttpResponse, RequestOptions } from './client.ts';
import { RequestCookieJar } from './cookies.ts';
import { classifyHttpStatus } from './status.ts';

export type FetchLimits = Pick<RequestOptions, 'signal' | 'maxBytes' | 'truncate'>;

const maxRedirects = 10;
/** A body up to this size is a redirect stub, whose `Refresh` header is followed even after a long delay. */
const maxStubBytes = 2048;
const redirectStatuses = new Set([301, 302, 303, 307, 308]);
const accept = 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8';

/** The redirect state of one navigation: its next URL, its cookies and the URLs that it has requested. */
export class Navigation {
  /** The URL of the next request, without credentials. */
  url: URL;
  readonly #client: HttpClient;
  readonly #startOrigin: string;
  readonly #callerHeaders: Record<string, string>;
  readonly #cookieJar = new RequestCookieJar();
  readonly #requestKeys = new Set<string>();
  #cookies: FetchedDocument['cookies'] = [];
  #redirectCount = 0;

  /** `headers` have lower-case names, and are sent only to the origin of `startUrl`. */
  constructor(client: HttpClient, startUrl: URL, headers: Record<string, string>) {
    this.url = stripCredentials(startUrl);
    this.#client = client;
    this.#startOrigin = startUrl.origin;
    this.#callerHeaders = addUrlCredentials(startUrl, headers);
  }

  /**
   * Requests `url`. Returns the 2xx document, or no document after a redirect, which updates `url`. With
   * `conditionalHeaders`, it may return a document with status 304 and no body.
   */
  async sendRequest(
    limits: FetchLimits,
    conditionalHeaders?: Record<string, string>,
  ): Promise<Result<{ document?: FetchedDocument }>> {
    const { url } = this;
    this.#requestKeys.add(this.#getRequestKey());
    const callerHeaders = url.origin === this.#startOrigin ? this.#callerHeaders : {};
    const cookie = this.#cookieJar.getCookieHeader(url, callerHeaders['cookie']);
    const requestHeaders = { accept, ...callerHeaders, ...conditionalHeaders, ...(cookie && { cookie }) };
    const response = await this.#client.request(url, {
      ...limits,
      headers: requestHeaders,
      shouldReadBody: isDocument,
    });
    if (!response.ok) return response;
    const { status, headers, body } = response;
    const statusError = classifyHttpStatus(status, headers);
    if (statusError) return statusError;
    await this.#cookieJar.storeCookies(url, response.setCookies);
    this.#cookies = await this.#cookieJar.listCookies();

    const location = getRedirectLocation(response, url);
    if (location !== undefined) return this.followRedirect(location, status);
    if (!isDocument(status, headers) && !(status === 304 && conditionalHeaders))
      return createRedirectFailure(`responded with HTTP ${status} and no Location header`, status);
    return { ok: true, document: { url: url.href, status, headers, cookies: this.#cookies, body } };
  }

  /** Sets `url` to `location`, which may be relative. `status` is that of the response that redirected. */
  followRedirect(location: string, status: number): Result {
    const target = resolveHttpUrl(location, this.url);
    if (!target.ok) {
      const message = `The site redirects to a URL that cannot be read. ${target.failure.message}`;
      return createFailure('invalid_url', message, { targetStatus: status });
    }
    this.url = stripCredentials(target.url);
    if (this.#requestKeys.has(this.#getRequestKey())) return createRedirectFailure('redirects in a loop', status);
    this.#redirectCount++;
    if (this.#redirectCount > maxRedirects)
      return createRedirectFailure(`redirects more than ${maxRedirects} times, perhaps in a loop`, status);
    return { ok: true };
  }

  /** Includes the cookies, because many sites start a session by redirecting to the same URL with a new cookie. */
  #getRequestKey(): string {
    return JSON.stringify([this.url, this.#cookies]);
  }
}

/** Returns `headers` with the `user:password` of `url` as Basic authorization, unless they have an Authorization header. */
export function addUrlCredentials(url: URL, headers: Record<string, string>): Record<string, string> {
  const authorization = buildBasicAuthHeader(url);
  return authorization ? { authorization, ...headers } : headers;
}

function isDocument(status: number, headers: Record<string, string>): boolean {
  return status >= 200 && status < 300 && !classifyHttpStatus(status, headers);
}

/** Returns the target of a `Location` or `Refresh` header, if it is to be followed. */
function getRedirectLocation({ status, headers, body }: HttpResponse, url: URL): string | undefined {
  const { location, refresh } = headers;
  if (redirectStatuses.has(status)) {
    if (!location) return undefined;
    return escapeHeaderBytes(location) + (location.includes('#') ? '' : url.hash);
  }
  const match = /^([\d.]+)[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))/i.exec(refresh ?? '');
  // A full page with a refresh delay above 1 s is meant to be read.
  const maxRefreshSeconds = body.length <= maxStubBytes ? 15 : 1;
  if (!match || Number.parseInt(`0${match[1]}`) > maxRefreshSeconds) return undefined;
  // A refresh to the same URL or to an app's scheme leaves the page displayed, so that page is the document.
  const target = resolveHttpUrl(escapeHeaderBytes(match[2] ?? match[3] ?? match[4] ?? ''), url);
  return target.ok && target.url.href.split('#')[0] !== url.href.split('#')[0] ? target.url.href : undefined;
}

/** Percent-encodes each non-ASCII byte of a header, which Node decodes as Latin-1, so the site receives its own bytes. */
function escapeHeaderBytes(value: string): string {
  return value.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function createRedirectFailure(cause: string, targetStatus: number): Failed {
  return createFailure('fetch_failed', `The site ${cause}.`, { targetStatus, permanent: true });
}
