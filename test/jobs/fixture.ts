import { buildArticleHtml } from '../support/site.ts';

export const buildLinkPage = (title, ...hrefs) =>
  buildArticleHtml(title, hrefs.map((href) => `<p><a href="${href}">On</a></p>`).join(''));
export const createXmlRoute = (body) => ({ headers: { 'content-type': 'application/xml' }, body });
export const buildUrlset = (...urls) =>
  `<?xml version="1.0"?><urlset>${urls.map((url) => `<url><loc>${url}</loc></url>`).join('')}</urlset>`;
export const buildSitemapIndex = (...urls) =>
  `<sitemapindex>${urls.map((url) => `<sitemap><loc>${url}</loc></sitemap>`).join('')}</sitemapindex>`;
export const createSessionId = () => crypto.randomUUID().replaceAll('-', '');
export const createList = (length, createItem) => Array.from({ length }, (_, index) => createItem(index + 1));
export const listPaths = (items) => items.map(({ url }) => url.slice(new URL(url).origin.length)).sort();
