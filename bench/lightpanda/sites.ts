import { existsSync, globSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import express from 'express';
import { buildApps } from '../../test/support/apps.ts';
import { startSite } from '../../test/support/site.ts';
import { siteBuilders } from '../doc-sites/generators.ts';
import { loadSourcePages } from '../doc-sites/sources.ts';
import { starterBuilders } from '../starters/starters.ts';

const cacheDirectory = join(import.meta.dirname, '../../.cache/lightpanda-sites');
const maxPagesPerSite = 6;

/** Returns the sites that `build` writes to directories matching `pattern`. Reuses an earlier build. */
function buildSites(name, pattern, build) {
  const workspace = join(cacheDirectory, name.replace(' ', '-'));
  if (globSync(pattern, { cwd: workspace }).length === 0) {
    mkdirSync(workspace, { recursive: true });
    build(workspace);
  }
  return globSync(pattern, { cwd: workspace }).map((path) => ({ name, directory: join(workspace, path) }));
}

/** Each function returns sites as `{ name, directory }`. */
export const siteSets = {
  apps: async () => (await buildApps()).map(({ name, dir }) => ({ name, directory: dir })),
  starters: () =>
    Object.entries(starterBuilders).flatMap(([name, build]) =>
      buildSites(name, '{vite/dist,kit/build,*/dist/*/browser}', build),
    ),
  'doc-sites': () => [
    { name: 'Python', directory: '/usr/share/doc/python3.11/html' },
    ...Object.entries(siteBuilders).flatMap(([name, build]) =>
      buildSites(name, '{docs/.vitepress/dist,site,dist,build}', (workspace) => {
        const pages = [...loadSourcePages(join(cacheDirectory, 'sources'))];
        build(workspace, new Map(pages.filter((_, index) => index % 12 === 0)));
      }),
    ),
  ],
};

/** Returns the URL paths of evenly spaced pages of `directory`. */
export function listPagePaths(directory) {
  const files = globSync('**/*.html', { cwd: directory }).filter(
    (file) => !/404|genindex|search|\.csr\.|^_/.test(file),
  );
  const step = Math.ceil(files.length / maxPagesPerSite);
  return files
    .sort()
    .filter((_, index) => index % step === 0)
    .map((file) => `/${file.replace(/index\.html$/, '')}`);
}

/** Serves `directory` without the pages' references to resources on other hosts, such as web fonts. */
export function serveOffline(directory) {
  const servePage = (request, response, next) => {
    const path = join(directory, request.path.replace(/\/$/, '/index.html'));
    if (!path.endsWith('.html') || !existsSync(path)) return next();
    response.send(
      readFileSync(path, 'utf8').replaceAll(/(<(?:link|script|iframe)\b[^>]*)\b(?:href|src)="?https?:[^\s>]*/g, '$1'),
    );
  };
  return startSite({ '*': express().use(servePage, express.static(directory)) });
}
