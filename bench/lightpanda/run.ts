// Checks the light engine, and measures its agreement with Chromium. docs/lightpanda.md describes the sets.
// Usage: LEAFMILL_LIGHTPANDA=PATH npm run check:lightpanda [-- SET...]
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { extract } from '../../src/index.ts';
import { startPool } from '../../test/browser/fixture.ts';
import { countOverlap, tokenizeWords } from '../extraction/corpus.ts';
import { listPagePaths, serveOffline, siteSets } from './sites.ts';

const minF1 = 0.99;
const browserTests = ['app-error', 'completeness', 'frames', 'guard', 'isolation', 'openapi', 'page', 'readiness'];
const allSets = ['engine', 'tests', ...Object.keys(siteSets)];
const sets = process.argv.length > 2 ? process.argv.slice(2) : ['engine', 'tests', 'apps'];
const lightpandaPath = process.env['LEAFMILL_LIGHTPANDA'];
if (!lightpandaPath || sets.some((name) => !allSets.includes(name))) {
  console.error(`Set LEAFMILL_LIGHTPANDA to the path of Lightpanda, and select sets from: ${allSets.join(', ')}.`);
  process.exit(2);
}

function runTests(args, env = {}) {
  const { status } = spawnSync(process.execPath, ['--test', '--test-reporter=dot', ...args], {
    env: { ...process.env, ...env },
    stdio: 'inherit',
  });
  if (status !== 0) process.exitCode = 1;
}

/** Runs the browser tests with and without Lightpanda, and pairs their renders. */
function renderTestPages() {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-agreement-'));
  const files = browserTests.map((name) => join(import.meta.dirname, `../../test/browser/${name}.test.ts`));
  const [actualRenders, expectedRenders] = [lightpandaPath, ''].map((path, index) => {
    const logPath = join(directory.path, `${index}.ndjson`);
    const preloadArgs = ['--import', join(import.meta.dirname, 'record-renders.ts')];
    // Lightpanda runs without an HTTP cache.
    runTests(['--test-skip-pattern=the HTTP cache is not shared', ...preloadArgs, ...files], {
      LEAFMILL_LIGHTPANDA: path,
      RENDER_LOG: logPath,
    });
    const lines = readFileSync(logPath, 'utf8').trim().split('\n');
    return new Map(lines.map((line) => JSON.parse(line)).map((render) => [render.name, render]));
  });
  return [...actualRenders].map(([name, actual]) => ({ name, actual, expected: expectedRenders.get(name) ?? {} }));
}

async function renderSites(sites) {
  const pairs = [];
  let fallbackReason;
  await using light = await startPool({ onFallback: (reason) => (fallbackReason = reason) });
  await using chromium = await startPool({ lightpandaPath: undefined });
  for (const { name, directory } of sites) {
    for (const path of listPagePaths(directory)) {
      // A new origin for each page, so that no fallback applies to the next page.
      await using site = await serveOffline(directory);
      const actual = await light.renderUrl(site.origin + path);
      if (actual.engine !== 'lightpanda') console.log(`${name} ${path}: Chromium (${fallbackReason})`);
      pairs.push({ name: `${name} ${path}`, actual, expected: await chromium.renderUrl(site.origin + path) });
    }
  }
  return pairs;
}

/** Returns the word F1 of the whole pages' text. Ports are removed, because they differ between runs. */
function computeF1({ actual, expected }) {
  const [actualWords, expectedWords] = [actual, expected].map(({ html = '', url }) =>
    tokenizeWords(extract(html, { url, mode: 'full' }).text.replaceAll(/:\d{4,5}\b/g, '')),
  );
  const wordCount = actualWords.length + expectedWords.length;
  return wordCount === 0 ? 1 : (2 * countOverlap(actualWords, expectedWords)) / wordCount;
}

const rows = {};
for (const set of sets) {
  if (set === 'engine') {
    runTests([join(import.meta.dirname, 'engine.check.ts')]);
    continue;
  }
  const pairs = set === 'tests' ? renderTestPages() : await renderSites(await siteSets[set]());
  const keptPairs = pairs.filter(({ actual }) => actual.engine === 'lightpanda');
  const scores = keptPairs.map(computeF1);
  for (const [index, f1] of scores.entries())
    if (f1 < minF1) console.log(`${keptPairs[index].name}: F1 ${f1.toFixed(3)}`);
  const meanF1 = scores.reduce((sum, f1) => sum + f1, 0) / scores.length;
  if (!(meanF1 >= minF1)) process.exitCode = 1;
  rows[set] = {
    pages: pairs.length,
    kept: scores.length,
    meanF1: meanF1.toFixed(4),
    minF1: Math.min(...scores).toFixed(4),
  };
}
console.table(rows);
