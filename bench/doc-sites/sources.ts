import { globSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installNpmPackages } from './commands.ts';

/** Packages that publish their manual as Markdown. The versions are pinned so that the figures are reproducible. */
const packageVersions = { fastify: '5.6.0', pino: '9.9.0', undici: '7.16.0' };
const pagesPerPackage = 12;

/** Returns a map from page name to Markdown, with the first pages of each package that have 2 to 30 KB. */
export function loadSourcePages(directory) {
  mkdirSync(directory, { recursive: true });
  installNpmPackages(
    directory,
    Object.entries(packageVersions).map(([name, version]) => `${name}@${version}`),
  );
  const pages = new Map();
  for (const name of Object.keys(packageVersions)) {
    globSync(join(directory, 'node_modules', name, 'docs/**/*.md'))
      .sort()
      .map((path) => readFileSync(path, 'utf8'))
      .filter((markdown) => markdown.length > 2000 && markdown.length < 30_000)
      .slice(0, pagesPerPackage)
      // The packages omit their images, and a missing image fails a build.
      .forEach((markdown, index) => pages.set(`${name}-${index}`, markdown.replaceAll(/!\[[^\]]*\]\([^)]*\)/g, '')));
  }
  return pages;
}
