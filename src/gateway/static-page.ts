import type { RequestHandler } from 'express';

/** Allows only same-origin resources. Trusted Types blocks the conversion of strings to markup or script. */
const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/** Serves an HTML page at a top-level path. Calls `renderHtml` on the first request and caches the result. */
export function createHtmlPageHandler(renderHtml: () => string): RequestHandler {
  let html: string | undefined;
  return ({ path }, res) => {
    // Remove a trailing slash, which would change how the page's relative URLs resolve.
    if (path.endsWith('/')) return res.redirect(`..${path.slice(0, -1)}`);
    res.set({
      'Content-Security-Policy': contentSecurityPolicy,
      'Referrer-Policy': 'no-referrer',
      'X-DNS-Prefetch-Control': 'off',
    });
    html ??= renderHtml();
    res.send(html);
  };
}
