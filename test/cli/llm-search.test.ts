import assert from 'node:assert/strict';
import { globSync, mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createLeafmill } from '../../src/index.ts';
import { startMockLlm } from '../support/mock-llm.ts';
import { startMockSearxng } from '../support/mock-searxng.ts';
import { runCli } from '../support/processes.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';

const site = await startSite({ '/mill': buildArticleHtml('Mill') });
const url = `${site.origin}/mill`;
const llm = await startMockLlm();
const searxng = await startMockSearxng(() => [url]);
const env = { ...llm.env, ...searxng.env };
after(() => Promise.all([site.close(), llm.close(), searxng.close()]));

test('read prints the outputs of the model', async () => {
  const result = await runCli(['read', url, '--json-schema', '{"required": ["title"]}', '--summary'], { env });
  assert.deepEqual(result, { code: 0, stdout: '{\n  "title": "Mill"\n}\n\nSummary of Mill.\n', stderr: '' });
});

test('crawl includes the outputs in the front matter', async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-test-'));
  await runCli(['crawl', url, '--json-prompt', 'The title.', '--out', directory.path], { env });
  const [path] = globSync(`${directory.path}/*/mill.md`);
  assert.match(readFileSync(path, 'utf8'), /\ntitle: "Mill"\njson: \{"title":"Mill"\}\n---\n/);
});

test('search prints a line for each result', async () => {
  const result = await runCli(['search', 'rye', '--include-domains', '127.0.0.1'], { env });
  assert.deepEqual(result, { code: 0, stdout: `${url} Title of /mill\n`, stderr: '' });
});

test('the library searches and reads the results', async () => {
  Object.assign(process.env, env);
  await using leafmill = await createLeafmill({ allowNetworks: ['127.0.0.0/8'] });
  const { results } = await leafmill.search('rye', { read: { question: 'Which grain?' } });
  assert.equal(results[0].page.answer, 'Answer of Mill.');
});
