// Installs the last commit in each documented way. Uncommitted changes are not checked.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, globSync, mkdirSync, mkdtempDisposableSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { readFixture } from '../../test/extract/office-fixture.ts';
import { drawLines, makePdf } from '../../test/extract/pdf-maker.ts';
import { readText, repositoryRoot } from '../../test/ops/manifests.ts';
import { spawnChild } from '../../test/support/children.ts';
import { waitUntil } from '../../test/support/leafmill.ts';
import { getFreePort } from '../../test/support/redis.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../../test/support/site.ts';
import { isUrlOk } from './servers.ts';

const maxInstalledMb = 250;

const stack = new AsyncDisposableStack();
after(() => stack.disposeAsync());
const tempDirectory = stack.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-install-'))).path;
const env = { ...process.env, LEAFMILL_ALLOW_NETWORKS: '127.0.0.0/8' };
const runCommand = async (cwd: string, program: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

const russianText = 'мельница мелет зерно каждое утро пока река вращает большое деревянное колесо у старой плотины';
const windows1251Bytes = Buffer.from(
  Array.from(`<p>${russianText}</p>`, (char) => char.charCodeAt(0)).map((code) => (code > 127 ? code - 0x350 : code)),
);
const site = stack.use(
  await startSite({
    '/page': buildArticleHtml('Mill'),
    '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
    '/legacy': (_req, res) => res.setHeader('content-type', 'text/html').end(windows1251Bytes),
  }),
);
writeFileSync(join(tempDirectory, 'text.pdf'), await makePdf([(pdf) => drawLines(pdf, ['Rye is milled.'], 72, 72)]));
writeFileSync(join(tempDirectory, 'scan.png'), readFixture('deu.png'));

async function cloneRepository(name: string): Promise<string> {
  await runCommand(tempDirectory, 'git', 'clone', '--quiet', '--depth=1', pathToFileURL(repositoryRoot).href, name);
  return join(tempDirectory, name);
}

/** Checks the size of `directory`, and that its `command` works with each native, vendored and bundled dependency. */
async function checkInstallation(t: TestContext, directory: string, command: string): Promise<void> {
  const runLeafmill = (...args: string[]): Promise<string> =>
    runCommand(tempDirectory, join(directory, command), ...args);
  const readPage = async (...args: string[]) => JSON.parse(await runLeafmill('read', '--json', ...args));
  assert.partialDeepStrictEqual(await readPage(`${site.origin}/page`), {
    content: `# Mill\n\n${sampleText}`,
    rendered: false,
  });
  assert.partialDeepStrictEqual(await readPage(`${site.origin}/app`), { content: sampleText, rendered: true });
  assert.equal((await readPage(`${site.origin}/legacy`)).content, russianText);
  assert.equal((await readPage('text.pdf')).content, 'Rye is milled.');
  assert.equal((await readPage('scan.png')).content, readFixture('deu.txt').toString().trim());
  assert.equal(JSON.parse(await runLeafmill('crawl', `${site.origin}/page`)).title, 'Mill');
  const sizeMb = parseInt(await runCommand(directory, 'du', '-sm', '.'));
  t.diagnostic(`${sizeMb} MB`);
  assert.ok(sizeMb < maxInstalledMb, `The installation has ${sizeMb} MB; the limit is ${maxInstalledMb} MB.`);
}

/** Checks that `command` serves the dashboard, and that it drains and exits with code 0 on SIGTERM. */
async function checkServer(cwd: string, program: string, ...args: string[]): Promise<void> {
  const port = await getFreePort();
  const serverEnv = { ...env, PORT: String(port), LEAFMILL_DATA_DIR: join(tempDirectory, `data-${port}`) };
  const child = spawnChild(program, args, { cwd, env: serverEnv, stdio: ['ignore', 'ignore', 'pipe'] });
  const closePromise = once(child, 'close');
  let log = '';
  child.stderr.on('data', (chunk: Buffer) => {
    log += chunk.toString();
  });
  try {
    await waitUntil(
      () => (child.exitCode === null ? isUrlOk(`http://127.0.0.1:${port}/readyz`) : assert.fail(log)),
      program,
      600_000,
    );
    assert.ok(await isUrlOk(`http://127.0.0.1:${port}/dashboard`));
  } finally {
    child.kill('SIGTERM');
  }
  assert.deepEqual(await closePromise, [0, null]);
  assert.match(log, /"Stopped"/);
}

test('npm pack in a fresh clone creates a package that works without the clone', async (t) => {
  const [clone, prefix] = [await cloneRepository('pack'), join(tempDirectory, 'from-pack')];
  await runCommand(clone, 'npm', 'pack');
  await runCommand(
    clone,
    'npm',
    'install',
    '-g',
    '--prefix',
    prefix,
    `./${globSync('leafmill-*.tgz', { cwd: clone })[0]}`,
  );
  rmSync(clone, { recursive: true });
  await checkInstallation(t, prefix, 'bin/leafmill');
  await checkServer(tempDirectory, join(prefix, 'bin/leafmill'), 'serve');
});

test('npm install -g --install-links works with a Git URL', async (t) => {
  const [clone, prefix] = [await cloneRepository('git'), join(tempDirectory, 'from-git')];
  await runCommand(
    tempDirectory,
    'npm',
    'install',
    '-g',
    '--install-links',
    '--prefix',
    prefix,
    `git+${pathToFileURL(clone).href}`,
  );
  rmSync(clone, { recursive: true });
  await checkInstallation(t, prefix, 'bin/leafmill');
});

test('npm start serves from a fresh clone, and forwards SIGTERM', async () => {
  await checkServer(await cloneRepository('start'), 'npm', 'start');
});

test("the commands of the Dockerfile's build stage create a working installation from its build context", async (t) => {
  const [clone, directory] = [await cloneRepository('context'), join(tempDirectory, 'app')];
  const contextPaths = readText('.dockerignore').match(/(?<=^!).+/gm)!;
  const [, buildStage] = readFileSync(join(clone, 'docker/Dockerfile'), 'utf8')
    .replaceAll('\\\n', '')
    .split(/^FROM /m);
  mkdirSync(directory);
  for (const [, instruction, argument] of buildStage!.matchAll(/^(COPY|RUN) (.*)/gm)) {
    if (instruction === 'RUN') await runCommand(directory, 'sh', '-c', argument!);
    else
      for (const path of argument === '. .' ? contextPaths : argument!.split(' ').slice(0, -1))
        cpSync(join(clone, path), join(directory, path), { recursive: true });
  }
  await checkInstallation(t, directory, 'dist/cli.js');
});
