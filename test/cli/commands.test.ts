import assert from 'node:assert/strict';
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach, beforeEach, test } from 'node:test';
import { runCli } from '../support/processes.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const edgeCasePaths = ['A', 'a', 'a/', 'a.md/b', '..%2F..%2Fout', 'q?x=1', 'long'.repeat(100)];
const site = await startSite({
  '/': buildArticleHtml('Home "1"', edgeCasePaths.map((href) => `<a href="${href}">On</a>`).join(' ')),
  '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
  '/gone': { status: 404 },
  '/sitemap.xml': { status: 404 },
  '*': (req, res) => res.end(buildArticleHtml(req.url)),
});
after(() => site.close());

let cwd;
beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), 'leafmill-test-'));
});
afterEach(() => rmSync(cwd, { recursive: true }));

test('read prints a static page, a rendered page and a file, and creates no files', async () => {
  assert.deepEqual(await runCli(['read', `${site.origin}/a`], { cwd }), {
    code: 0,
    stdout: `# /a\n\n${sampleText}\n`,
    stderr: '',
  });
  const { stdout } = await runCli(['read', `${site.origin}/app`, '--json'], { cwd });
  assert.partialDeepStrictEqual(JSON.parse(stdout), { content: sampleText, rendered: true });
  assert.deepEqual(globSync('*', { cwd }), []);
  writeFileSync(join(cwd, 'saved.html'), buildArticleHtml('Saved'));
  assert.match((await runCli(['read', 'saved.html', '--keep', 'h1'], { cwd })).stdout, /^# Saved\n$/);
});

const errorCases = [
  [['read', `${site.origin}/gone`], {}, /fetch_failed: .*404/],
  [['read', site.origin, '--timeout', 'soon'], {}, /invalid_parameter: timeout/],
  [['read', 'missing.pdf'], {}, /no such file.*missing\.pdf/],
  [['read', site.origin], { LEAFMILL_ALLOW_NETWORKS: '' }, /invalid_url: .*LEAFMILL_ALLOW_NETWORKS/],
  [['read', `${site.origin}/app`], { LEAFMILL_CHROMIUM: '/no/chromium' }, /LEAFMILL_CHROMIUM/],
  [['serve'], { PORT: 'http' }, /PORT: must be a whole number/],
  [['gateway'], {}, /set REDIS_URL/],
  [['accounts', 'create', 'a'], {}, /--credits N or --unmetered/],
  [['accounts', 'grant', 'nobody', '5'], {}, /no account "nobody"/],
];
for (const [args, env, message] of errorCases) {
  test(`${args[0]} reports the error: ${message.source}`, async () => {
    const { code, stdout, stderr } = await runCli(args, { env, cwd });
    assert.deepEqual([code, stdout], [1, '']);
    assert.match(stderr, message);
  });
}

test('crawl writes each page to a separate file inside the output directory', async () => {
  const { code, stderr } = await runCli(['crawl', site.origin, '--out', 'site'], { cwd });
  assert.deepEqual([code, stderr], [0, '8 read, 0 failed.\n8 new, 0 changed, 0 unchanged, 0 removed.\n']);
  const indexEntries = readFileSync(join(cwd, 'site/index.ndjson'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    indexEntries.map(({ file }) => file).sort(),
    globSync('*/**/*.md', { cwd: join(cwd, 'site') }).sort(),
  );
  assert.equal(new Set(indexEntries.map(({ file }) => file.toLowerCase())).size, edgeCasePaths.length + 1);
  assert.match(
    readFileSync(join(cwd, 'site', indexEntries[0].file), 'utf8'),
    /^---\nurl: "http.*"\ntitle: "Home \\"1\\""\n---\n\n# Home/,
  );
});

test('batch reads a list, prints JSON lines and reports failures', async () => {
  const { code, stdout, stderr } = await runCli(['batch', '-'], {
    input: `url\r\n${site.origin}/a\r\n\r\n${site.origin}/gone`,
  });
  const results = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual([code, results.map(({ title, error }) => title ?? error.code).sort()], [0, ['/a', 'fetch_failed']]);
  assert.match(stderr, /\/gone: fetch_failed.*\n1 read, 1 failed\./);
});

test('map prints URLs', async () => {
  const { stdout } = await runCli(['map', site.origin, '--include-paths', '^/[aA]$']);
  assert.equal(stdout, `${site.origin}/A\n${site.origin}/a\n`);
});

test('accounts subcommands create accounts, grant credits, set limits and revoke keys', async () => {
  const runAccountsCommand = async (...args) =>
    JSON.parse((await runCli(['accounts', ...args, '--json'], { cwd })).stdout);
  const { key, ...account } = await runAccountsCommand('create', 'Mill and co', '--credits', '5', '--concurrency', '2');
  assert.partialDeepStrictEqual(account, { account: 'Mill and co', credits: 5, concurrency: 2 });
  await runAccountsCommand('grant', 'Mill and co', '10', '--id', 'order 1');
  assert.equal((await runAccountsCommand('grant', 'Mill and co', '10', '--id', 'order 1')).credits, 15);
  assert.equal((await runAccountsCommand('set', 'Mill and co', '--concurrency', '7')).concurrency, 7);
  await runAccountsCommand('add-key', 'Mill and co', '--label', 'laptop');
  assert.partialDeepStrictEqual((await runAccountsCommand('revoke-key', 'Mill and co', key)).keys, [
    { revoked: true },
    { label: 'laptop', revoked: false },
  ]);
  assert.equal((await runAccountsCommand('create', 'own', '--unmetered')).credits, null);
  assert.equal((await runAccountsCommand('list')).length, 2);
  for (const file of globSync('leafmill-data/*', { cwd })) assert.ok(!readFileSync(join(cwd, file)).includes(key));
});
