import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';

const repositoryRoot = join(import.meta.dirname, '../..');
const sourceDirectory = join(repositoryRoot, 'test/apps');
const fontPath = '@fontsource/inter/files/inter-latin-400-normal.woff2';
const apiResponseText = 'Sluice gate greased and tested under full head';

const apps = [
  { name: 'react', entry: 'main.jsx', expected: apiResponseText },
  { name: 'vue', entry: 'main.js', expected: apiResponseText },
  { name: 'lit', entry: 'main.js', expected: apiResponseText },
  {
    name: 'docsify',
    vendor: ['docsify/dist/docsify.min.js', 'docsify/dist/themes/core.min.css'],
    expected: 'Millrace keeps the books of a small watermill',
  },
  {
    name: 'swagger-ui',
    vendor: ['swagger-ui-dist/swagger-ui-bundle.js', 'swagger-ui-dist/swagger-ui.css'],
    expected: 'Record a sack at the weighing floor',
  },
];

/**
 * Builds the client-rendered apps in `test/apps` for production, or reuses cached builds. Serve `dir` at a site's root
 * and read `path`: `expected` is in neither the HTML nor the scripts, and appears after the app has rendered its data.
 */
export async function buildApps() {
  const outputDirectory = join(repositoryRoot, '.cache/apps', await computeSourceHash());
  if (!existsSync(outputDirectory)) await buildAllApps(outputDirectory);
  return apps.map(({ name, expected }) => ({ name, dir: join(outputDirectory, name), path: '/', expected }));
}

async function computeSourceHash() {
  const entries = await readdir(sourceDirectory, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const hash = createHash('sha256');
  for (const file of [...files.sort(), import.meta.filename, join(repositoryRoot, 'package-lock.json')]) {
    hash.update(file).update(await readFile(file));
  }
  return hash.digest('hex').slice(0, 16);
}

/**
 * Builds in a staging directory and renames it to `outputDirectory`. Of parallel test files, the first to rename wins.
 */
async function buildAllApps(outputDirectory) {
  await mkdir(join(outputDirectory, '..'), { recursive: true });
  const stagingDirectory = await mkdtemp(`${outputDirectory}-`);
  try {
    await Promise.all(apps.map((app) => buildApp(app, join(stagingDirectory, app.name))));
    await rename(stagingDirectory, outputDirectory);
  } catch (error) {
    if (!existsSync(outputDirectory)) throw error;
  } finally {
    await rm(stagingDirectory, { recursive: true, force: true });
  }
}

async function buildApp({ name, entry, vendor = [] }, outputDirectory) {
  await cp(join(sourceDirectory, 'common'), outputDirectory, { recursive: true });
  await cp(join(sourceDirectory, name), outputDirectory, {
    recursive: true,
    filter: (file) => basename(file) !== entry,
  });
  for (const file of [fontPath, ...vendor]) {
    await cp(join(repositoryRoot, 'node_modules', file), join(outputDirectory, 'assets', basename(file)));
  }
  if (!entry) return;
  const { build } = await import('esbuild');
  await build({
    entryPoints: [join(sourceDirectory, name, entry)],
    outdir: join(outputDirectory, 'assets'),
    bundle: true,
    minify: true,
    format: 'esm',
    jsx: 'automatic',
    define: {
      'process.env.NODE_ENV': '"production"',
      __VUE_OPTIONS_API__: 'false',
      __VUE_PROD_DEVTOOLS__: 'false',
      __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: 'false',
    },
  });
}
