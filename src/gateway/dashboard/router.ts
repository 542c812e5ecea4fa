import { readdirSync, readFileSync } from 'node:fs';
import module from 'node:module';
import { extname, join } from 'node:path';
import { Router } from 'express';
import { getBaseUrl } from '../middleware/http.ts';
import { createHtmlPageHandler } from '../static-page.ts';

const readDashboardFile = (...path: string[]): string => readFileSync(join(import.meta.dirname, ...path), 'utf8');
const listDirectory = (directory: string): string[] => readdirSync(join(import.meta.dirname, directory));

/** Returns a client script as JavaScript. In `dist/` it is already compiled; in `src/` its types are stripped here. */
function loadClientScript(name: string): string {
  if (name.endsWith('.js')) return readDashboardFile('client', name);
  return module
    .stripTypeScriptTypes(readDashboardFile('client', name))
    .replaceAll(/(?<=from '\.\/[\w-]+)\.ts'/g, ".js'");
}

/** Returns the content of every file served under `/dashboard/`, by file name. */
function loadStaticFiles(): Map<string, string> {
  const scriptNames = listDirectory('client').filter((name) => extname(name) === extname(import.meta.filename));
  return new Map([
    ...scriptNames.map((name) => [name.replace(/\.ts$/, '.js'), loadClientScript(name)] as const),
    ...listDirectory('assets').map((name) => [name, readDashboardFile('assets', name)] as const),
    ['markdown-it.js', readFileSync(new URL(import.meta.resolve('markdown-it/browser')), 'utf8')],
  ]);
}

/** Serves the dashboard. All its URLs are relative, so it works behind a proxy that adds a path prefix. */
export function createDashboardRouter(): Router {
  let files: Map<string, string> | undefined;
  const pageHandler = createHtmlPageHandler(() => readDashboardFile('index.html'));

  return Router()
    .get('/', (req, res) =>
      // The proxy may also serve `/prefix` without a trailing slash, where a relative redirect would drop the prefix.
      res.redirect(req.get('x-forwarded-prefix') ? `${getBaseUrl(req, undefined)}/dashboard` : 'dashboard'),
    )
    .get('/dashboard', pageHandler)
    .get('/dashboard/:file', ({ params: { file } }, res, next) => {
      files ??= loadStaticFiles();
      const text = files.get(file);
      if (text === undefined) return next();
      res.type(file).send(text);
    });
}
