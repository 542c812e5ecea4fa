import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  appendFileSync,
  existsSync,
  globSync,
  mkdirSync,
  mkdtempDisposableSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildLinkPage } from '../jobs/fixture.ts';
import { buildPageChain, startTrackedSite } from '../jobs/tracked-site.ts';
import { spawnChild } from '../support/children.ts';
import { testEnv, waitUntil } from '../support/leafmill.ts';
import { cliPath, runCli } from '../support/processes.ts';

/** Serves `pages`, and creates an output directory. `getPath` resolves a file of the site's host. */
async function startFixture(pages) {
  const site = await startTrackedSite(pages);
  const directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-test-'));
  const hostDirectory = join(directory.path, new URL(site.origin).host.replace(':', '_'));
  const crawlArgs = ['crawl', site.origin, '--out', directory.path];
  const readOutput = (name) => readFileSync(join(directory.path, name), 'utf8');
  return {
    site,
    crawlArgs,
    readOutput,
    outputDirectory: directory.path,
    getPath: (name) => join(hostDirectory, name),
    runCrawl: (...flags) => runCli([...crawlArgs, ...flags]),
    readIndex: () =>
      readOutput('index.ndjson')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    getInodes: () =>
      Object.fromEntries(
        globSync('*.md', { cwd: hostDirectory }).map((name) => [name, statSync(join(hostDirectory, name)).ino]),
      ),
    [Symbol.asyncDispose]: () => site.close().then(directory.remove),
  };
}

test('a second crawl rewrites only changed files, and --delete deletes only the files that Leafmill wrote', async () => {
  await using fixture = await startFixture(buildPageChain(7));
  const { site, getPath, runCrawl, getInodes, readIndex } = fixture;
  mkdirSync(getPath(''));
  writeFileSync(getPath('1.md'), 'My notes');
  await runCrawl();
  const inodes = getInodes();
  Object.assign(site.pages, {
    '/2': buildLinkPage('Rye', '/3'),
    '/4': buildLinkPage('Oats', '/5'),
    '/6': buildLinkPage('Barley'),
  });
  delete site.pages['/7'];
  assert.match((await runCrawl()).stderr, /\n0 new, 3 changed, 4 unchanged, 1 removed\. Add --delete/);
  const rewrittenNames = Object.entries(getInodes()).flatMap(([name, inode]) => (inode === inodes[name] ? [] : name));
  assert.deepEqual(rewrittenNames.sort(), ['2.md', '4.md', '6.md']);
  assert.ok(existsSync(getPath('7.md')));

  for (const path of ['/1', '/6']) delete site.pages[path];
  writeFileSync(getPath('6.md'), 'My replacement');
  rmSync(getPath('3.md'));
  site.pages['/5'] = { status: 301, headers: { location: '/moved' } };
  site.pages['/moved'] = buildLinkPage('Moved');
  appendFileSync(
    join(fixture.outputDirectory, 'index.ndjson'),
    '{"url":"a","change":"removed","file":"../a.md"}\n{"url',
  );
  assert.match((await runCrawl('--delete')).stderr, /\n0 new, 1 changed, 4 unchanged, 2 removed; deleted files: 3\./);
  assert.deepEqual(Object.keys(getInodes()).sort(), ['1.md', '2.md', '3.md', '4.md', '6.md', 'index.md', 'moved.md']);
  assert.deepEqual(
    ['1.md', '6.md'].map((name) => readFileSync(getPath(name), 'utf8')),
    ['My notes', 'My replacement'],
  );
  assert.equal(readIndex().filter(({ file }) => file).length, 5);
});

test("a redirect's former target is deleted only when no URL of the batch leads to it", async () => {
  const createRedirect = (location) => ({ status: 301, headers: { location } });
  const targets = { '/a': buildLinkPage('Rye'), '/b': buildLinkPage('Oats'), '/c': buildLinkPage('Barley') };
  const redirects = { '/to-a': createRedirect('/a'), '/to-b': createRedirect('/b'), '/to-c': createRedirect('/c') };
  await using fixture = await startFixture({ ...targets, ...redirects });
  const { site, outputDirectory, getInodes } = fixture;
  const listPath = join(outputDirectory, 'urls.txt');
  writeFileSync(listPath, ['/a', '/b', ...Object.keys(redirects)].map((path) => site.origin + path).join('\n'));
  const runBatch = () => runCli(['batch', listPath, '--out', outputDirectory, '--delete']);
  await runBatch();
  Object.assign(site.pages, { '/a': { status: 403 }, '/b': { status: 403 }, '/to-b': createRedirect('/a') });
  for (const path of ['/to-a', '/to-c']) delete site.pages[path];
  assert.match((await runBatch()).stderr, /2 removed; deleted files: 1\./);
  assert.deepEqual(Object.keys(getInodes()).sort(), ['a.md', 'b.md']);
});

test('the index is merged with a retry of the failures, and survives a crawl that reads nothing', async () => {
  await using fixture = await startFixture({ ...buildPageChain(2), '/2': { status: 403 } });
  const { site, runCrawl, readIndex, outputDirectory } = fixture;
  const summarizeIndex = () => readIndex().map(({ file, error }) => [Boolean(file), error?.target_status]);
  await runCrawl();
  assert.deepEqual(summarizeIndex(), [
    [true, undefined],
    [true, undefined],
    [false, 403],
  ]);
  site.pages['/2'] = buildLinkPage('Rye');
  await runCli(['batch', '-', '--out', outputDirectory], { input: `${site.origin}/2` });
  site.pages['/'] = { status: 403 };
  assert.equal((await runCrawl('--delete')).code, 1);
  assert.deepEqual(summarizeIndex(), [
    [true, 403],
    [true, undefined],
    [true, undefined],
  ]);
});

for (const signal of ['SIGKILL', 'SIGINT']) {
  test(`a crawl that receives ${signal} resumes without fetching finished pages, and loses no removal`, async () => {
    await using fixture = await startFixture({
      ...buildPageChain(4),
      '/': buildLinkPage('Home', '/1', '/old'),
      '/old': buildLinkPage('Old'),
    });
    const { site, runCrawl, getInodes, crawlArgs, readIndex } = fixture;
    await runCrawl('--exclude-paths', '3');
    delete site.pages['/old'];
    site.gates['/4'] = new Promise(() => {});
    const child = spawnChild(process.execPath, [cliPath, ...crawlArgs, '--concurrency', '1'], {
      env: testEnv,
      stdio: 'ignore',
    });
    await waitUntil(() => site.countRequests('/4'));
    if (signal === 'SIGKILL') assert.match((await runCrawl()).stderr, /in use by another Leafmill instance/);
    child.kill(signal);
    await once(child, 'exit');

    delete site.gates['/4'];
    site.requests.length = 0;
    const { code, stderr } = await runCrawl('--delete');
    assert.deepEqual(
      [code, stderr],
      [0, '6 read, 0 failed.\n2 new, 0 changed, 3 unchanged, 1 removed; deleted files: 1.\n'],
    );
    assert.deepEqual(
      site.requests.map(({ url }) => url).filter((url) => !url.includes('.')),
      ['/4'],
    );
    assert.deepEqual([Object.keys(getInodes()).length, readIndex().length], [5, 5]);
  });
}

test('--llms-txt writes files from which a batch and a crawl can start', async () => {
  await using fixture = await startFixture({
    '/': buildLinkPage('Home', '/a_(1)'),
    '/a_(1)': buildLinkPage('Rye [x](#y)'),
  });
  const { site, runCrawl, readOutput, outputDirectory } = fixture;
  await runCrawl('--llms-txt');
  assert.equal(
    readOutput('llms.txt'),
    `# Home\n\n## Pages\n\n- [Home](${site.origin}/)\n- [Rye \\[x\\](#y)](${site.origin}/a_\\(1\\))\n`,
  );
  assert.equal(readOutput('llms-full.txt').match(/The mill on the east bank/g).length, 2);
  assert.equal((await runCli(['batch', join(outputDirectory, 'llms.txt')])).stderr, '2 read, 0 failed.\n');
  site.pages['/llms.txt'] = { headers: { 'content-type': 'text/plain' }, body: `# Home\n\n- [Rye](/a_(1))` };
  assert.equal((await runCli(['crawl', `${site.origin}/llms.txt`])).stderr, '2 read, 0 failed.\n');
  assert.match((await runCli(['crawl', site.origin, '--delete'])).stderr, /require --out/);
});
