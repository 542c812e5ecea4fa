// Builds and packs a copy of the checkout, and runs the examples of the docs against it from another directory.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, globSync, mkdirSync, mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { buildLinkPage } from '../jobs/fixture.ts';
import { buildPageChain, startTrackedSite } from '../jobs/tracked-site.ts';
import { startLeafmill, testEnv } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText } from '../support/site.ts';

const checkout = join(import.meta.dirname, '../..');
const directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-test-'));
const projectDirectory = join(directory.path, 'project');
after(() => directory.remove());

/** Runs a command until it exits by itself, and returns its output. Rejects unless its exit code is 0. */
function runCommand(command, args, cwd = projectDirectory) {
  const env = { ...process.env, ...testEnv, NODE_TEST_CONTEXT: undefined };
  return promisify(execFile)(command, args, { cwd, env }).catch((error) => assert.fail(error.message + error.stdout));
}

/** Returns the code blocks of a doc page, with the example site replaced by `origin`. */
function listExamples(name, language, origin) {
  const text = readFileSync(join(checkout, 'docs', name), 'utf8').replaceAll('https://docs.example.com', origin);
  return Array.from(text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms')), (match) => match[1]);
}

before(async () => {
  const buildDirectory = join(directory.path, 'build');
  for (const name of ['src', 'scripts', 'browsers', 'package.json', 'tsconfig.json'])
    cpSync(join(checkout, name), join(buildDirectory, name), { recursive: true });
  symlinkSync(join(checkout, 'node_modules'), join(buildDirectory, 'node_modules'));
  // The `prepare` script would also install dependencies, into the linked directory.
  await runCommand(process.execPath, ['scripts/build.ts'], buildDirectory);
  await runCommand('npm', ['pack', '--offline', '--ignore-scripts'], buildDirectory);

  const packageDirectory = join(projectDirectory, 'node_modules/leafmill');
  mkdirSync(packageDirectory, { recursive: true });
  await runCommand('tar', ['-xzf', ...globSync(`${buildDirectory}/*.tgz`), '--strip-components=1'], packageDirectory);
  for (const name of Object.keys(
    JSON.parse(readFileSync(join(packageDirectory, 'package.json'), 'utf8')).dependencies,
  )) {
    const linkPath = join(projectDirectory, 'node_modules', name);
    mkdirSync(dirname(linkPath), { recursive: true });
    symlinkSync(join(checkout, 'node_modules', name), linkPath);
  }
  writeFileSync(join(projectDirectory, 'package.json'), '{"type": "module"}');
});

test('the example of library.md compiles under strict TypeScript without @types, runs and exits', async () => {
  const appHtml = buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`);
  await using site = await startTrackedSite({ '/': buildLinkPage('Home', '/app'), '/app': appHtml });
  writeFileSync(join(projectDirectory, 'example.ts'), listExamples('library.md', 'ts', site.origin)[0]);
  writeFileSync(
    join(projectDirectory, 'types.ts'),
    `import type { CrawlOptions, PageResponse } from 'leafmill';
    export const options: CrawlOptions = { keep: ['main'], headers: { a: 'b' }, fields: { a: 'h1' }, actions: [{ type: 'scrape' }] };
    // @ts-expect-error
    export const unknownMode: CrawlOptions = { mode: 'fast' };
    // @ts-expect-error
    export const unknownOption: CrawlOptions = { maxPages: 1 };
    // @ts-expect-error
    export const change: PageResponse['change'] = 'same';`,
  );
  const compilerFlags = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--listFiles'];
  const compilation = await runCommand(join(checkout, 'node_modules/.bin/tsc'), [
    ...compilerFlags,
    'example.ts',
    'types.ts',
  ]);
  assert.doesNotMatch(compilation.stdout, /@types\//);
  assert.partialDeepStrictEqual(await runCommand(process.execPath, ['example.js']), {
    stdout: `Home 1\n${site.origin}/ Home\n${site.origin}/app App\nfetch_failed 404\n`,
    stderr: '',
  });
});

test('the search index of knowledge-base.md follows changed, moved and removed pages', async () => {
  const buildSection = (id) => buildArticleHtml(id, `<h2 id="${id}">Install</h2><p>${sampleText.repeat(12)}</p>`);
  const pages = {
    '/': buildLinkPage('Home', '/a', '/b', '/c'),
    '/a': buildSection('a'),
    '/b': buildSection('b'),
    '/c': buildSection('c'),
  };
  await using site = await startTrackedSite(pages);
  writeFileSync(join(projectDirectory, 'search.ts'), listExamples('knowledge-base.md', 'ts', site.origin)[0]);
  async function searchPaths() {
    const rows = JSON.parse((await runCommand(process.execPath, ['search.ts'])).stdout);
    return new Set(rows.map(({ url }) => url.slice(site.origin.length)));
  }
  assert.deepEqual(await searchPaths(), new Set(['/a#a', '/b#b', '/c#c']));
  Object.assign(pages, {
    '/a': buildSection('new'),
    '/b': { status: 301, headers: { location: '/d' } },
    '/d': pages['/b'],
  });
  delete pages['/c'];
  assert.deepEqual(await searchPaths(), new Set(['/a#new', '/d#b']));
});

test('the commands of knowledge-base.md sync a directory and start a tracked crawl', async () => {
  await using site = await startTrackedSite(buildPageChain(1));
  await using leafmill = await startLeafmill();
  const user = await leafmill.createUser();
  const [syncCommand, curlCommand] = listExamples('knowledge-base.md', 'sh', site.origin);
  const { stderr } = await runCommand('sh', [
    '-c',
    syncCommand.replace('leafmill', 'node_modules/leafmill/dist/cli.js'),
  ]);
  assert.equal(stderr, '2 read, 0 failed.\n2 new, 0 changed, 0 unchanged, 0 removed.\n');
  const localCommand = curlCommand
    .replace('http://localhost:3000', `--noproxy '*' ${leafmill.origin}`)
    .replace('KEY', user.key);
  const { id } = JSON.parse((await runCommand('sh', ['-c', localCommand])).stdout);
  assert.partialDeepStrictEqual(await user.waitForJob(id), { status: 'completed', changes: { new: 2 } });
});
