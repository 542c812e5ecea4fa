import type { CookieJar } from 'tough-cookie';
import type { Cookie } from '../../core/response.ts';
import { sanitizeHeaderValue } from './header-syntax.ts';

const maxCookieLength = 4096;
const maxCookiesPerResponse = 180;
const sameSiteNames: Record<string, Cookie['sameSite']> = { strict: 'Strict', lax: 'Lax', none: 'None' };

function getCookieName(pair: string): string {
  return pair.split('=', 1)[0] ?? '';
}

/**
 * Merges two `Cookie` header values. A cookie in `siteHeader` replaces those of the same name in `callerHeader`.
 * Duplicate names within one header are preserved, because cookies with different paths can share a name.
 */
export function mergeCookieHeaders(callerHeader: string, siteHeader: string): string {
  if (!siteHeader) return callerHeader;
  const siteNames = new Set(siteHeader.split(/;\s*/).map(getCookieName));
  const callerPairs = callerHeader.split(/;\s*/).filter((pair) => pair && !siteNames.has(getCookieName(pair)));
  return [...callerPairs, siteHeader].join('; ');
}

/** Stores the cookies of one read. Most reads receive none, so tough-cookie is imported on the first `Set-Cookie`. */
export class RequestCookieJar {
  #jar?: CookieJar;

  async storeCookies(url: URL, setCookies: string[]): Promise<void> {
    if (setCookies.length === 0) return;
    this.#jar ??= new (await import('tough-cookie')).CookieJar(undefined, { looseMode: true });
    for (const setCookie of setCookies.slice(0, maxCookiesPerResponse)) {
      if (setCookie.length <= maxCookieLength)
        this.#jar.setCookieSync(sanitizeHeaderValue(setCookie), url.href, { ignoreError: true });
    }
  }

  /** Returns the `Cookie` header for `url`: `callerHeader` merged with the stored cookies. */
  getCookieHeader(url: URL, callerHeader = ''): string {
    const siteCookies = this.#jar?.getCookiesSync(url.href) ?? [];
    const siteHeader = siteCookies.map((cookie) => cookie.cookieString()).join('; ');
    return mergeCookieHeaders(callerHeader, siteHeader);
  }

  async listCookies(): Promise<Cookie[]> {
    const cookies = (await this.#jar?.store.getAllCookies()) ?? [];
    return cookies
      .filter((cookie) => (cookie.expiryTime() ?? Infinity) > Date.now())
      .map(({ key, value, domain, hostOnly, path, secure, httpOnly, sameSite = '' }) => ({
        name: key,
        value,
        domain: `${hostOnly ? '' : '.'}${domain}`,
        path: path ?? '/',
        secure,
        httpOnly,
        ...(sameSiteNames[sameSite] && { sameSite: sameSiteNames[sameSite] }),
      }));
  }
}
