import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { readZipEntries } from './zip-reader.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';

const site = await startSite({
  '/gone': { status: 404 },
  '/pending': () => {},
  '/guide/Rye': buildArticleHtml('Upper'),
  '/guide/rye': buildArticleHtml('Lower'),
  '*': (req, res) => res.writeHead(200, { 'content-type': 'text/plain' }).end(`Text of ${req.url}`),
});
let onListResultRows;
const leafmill = await startLeafmill({
  wrap(store) {
    const listResultRows = store.jobs.listResultRows.bind(store.jobs);
    store.jobs.listResultRows = async (...parameters) => {
      await onListResultRows?.();
      return listResultRows(...parameters);
    };
    return store;
  },
});
after(async () => {
  await site.close();
  await leafmill.close();
});

const user = await leafmill.createUser();
const buildUrls = (paths) => paths.map((path) => site.origin + path);
const parseLines = (text) => text.match(/.+/g).map((line) => JSON.parse(line));
const fetchDownload = (id, query, key = user.key) =>
  fetch(`${leafmill.origin}/api/v1/jobs/${id}/download?${new URLSearchParams(query)}`, {
    headers: key ? { authorization: `Bearer ${key}` } : {},
  });
const downloadZip = async (id) => readZipEntries(Buffer.from(await (await fetchDownload(id)).arrayBuffer()));

test('a ZIP has a Markdown file per page, an index with the failures, and the job status', async () => {
  const paths = ['/guide/Rye', '/guide/rye', '/gone', '/..%2F..%2Fup', '/mühle'];
  const { id } = await user.runJob('batch', { urls: buildUrls(paths) });
  const entries = await downloadZip(id);
  const index = parseLines(entries.get('index.ndjson'));
  const pages = index.filter(({ file }) => file);
  assert.equal(new Set(pages.map(({ file }) => file.toLowerCase())).size, 4);
  assert.deepEqual(new Set(entries.keys()), new Set([...pages.map(({ file }) => file), 'index.ndjson', 'job.json']));
  for (const { file, final_url: url } of pages) {
    assert.match(file, /^127\.0\.0\.1_\d+\/(?:guide\/)?[^/]+\.md$/);
    assert.ok(entries.get(file).startsWith(`---\nurl: "${url}"\n`));
  }
  assert.ok(pages.some(({ file }) => file.endsWith('/mühle.md')));
  assert.match(entries.get(pages.find(({ title }) => title === 'Lower').file), /---\n\n# Lower\n\nThe mill/);
  assert.equal(index.find(({ error }) => error).url, `${site.origin}/gone`);
  assert.partialDeepStrictEqual(JSON.parse(entries.get('job.json')), { id, completed: 4, failed: 1 });
});

test('both formats contain every result of a job with more than one page of results', async () => {
  const urls = buildUrls(Array.from({ length: 520 }, (_, index) => `/text/${index}`));
  const { id, results } = await user.runJob('batch', { urls });
  assert.deepEqual(parseLines(await (await fetchDownload(id, { format: 'ndjson' })).text()), results);
  assert.equal((await downloadZip(id)).size, urls.length + 2);
});

test('the download of a running job ends after its current results', async () => {
  const id = await user.startJob('batch', { urls: buildUrls(['/text', '/pending']), timeout: 60 });
  await waitUntil(async () => (await user.getJobStatus(id)).completed === 1);
  const entries = await downloadZip(id);
  assert.equal(entries.size, 3);
  assert.equal(JSON.parse(entries.get('job.json')).status, 'running');
  await user.call('DELETE', `/jobs/${id}`);
});

for (const [format, readCount] of [
  ['ndjson', 1],
  ['zip', 1],
  ['zip', 2],
]) {
  test(`a ${format} download is aborted if the job is deleted before read ${readCount} of its results`, async () => {
    const { id } = await user.runJob('batch', { urls: buildUrls(['/text']) });
    let remainingReadCount = readCount;
    onListResultRows = async () => {
      remainingReadCount -= 1;
      if (remainingReadCount === 0) await user.call('DELETE', `/jobs/${id}?erase=true`);
    };
    const response = await fetchDownload(id, { format });
    await assert.rejects(response.arrayBuffer(), /terminated/);
  });
}

test('a token authorizes one job until it expires, and another account gets neither token nor file', async (t) => {
  const [{ id }, otherJob] = await Promise.all([1, 2].map(() => user.runJob('batch', { urls: buildUrls(['/text']) })));
  const { token, expires_at: expiresAt } = (await user.call('POST', `/jobs/${id}/download-token`)).body;
  const getStatus = async (...parameters) => (await fetchDownload(...parameters)).status;
  assert.equal(await getStatus(id, { token }, null), 200);
  assert.equal(await getStatus(id, { token: '' }, null), 401);
  assert.equal(await getStatus(id, { token: `9${token}` }, null), 404);
  assert.equal(await getStatus(otherJob.id, { token }, null), 404);
  const otherUser = await leafmill.createUser();
  assert.equal(await getStatus(id, {}, otherUser.key), 404);
  assert.equal((await otherUser.call('POST', `/jobs/${id}/download-token`)).status, 404);
  t.mock.method(Date, 'now', () => Date.parse(expiresAt));
  assert.equal(await getStatus(id, { token }, null), 404);
});
