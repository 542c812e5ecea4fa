import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { serializeUsage } from '../../src/accounts/serializers.ts';
import { createApiKey } from '../../src/accounts/api-keys.ts';
import { createReaderClient, startLeafmill } from '../support/leafmill.ts';
import { buildArticleHtml, startSite } from '../support/site.ts';

const site = await startSite({ '/a': buildArticleHtml('A'), '/pending': () => {} });
const leafmill = await startLeafmill();
after(async () => {
  await site.close();
  await leafmill.close();
});

test('usage reports the charged credits per key', async () => {
  const user = await leafmill.createUser();
  const { id, key } = (await user.call('POST', '/account/keys', { label: 'second' })).body;
  await user.read(`${site.origin}/a`);
  await user.read(`${site.origin}/gone`);
  for (const _ of [1, 2]) await createReaderClient(leafmill.origin, key).read(`${site.origin}/a`);
  const { days, keys } = (await user.call('GET', '/account/usage')).body;
  assert.deepEqual([days.length, days.at(-2).credits + days.at(-1).credits], [30, 3]);
  assert.deepEqual(
    keys.find((keyUsage) => keyUsage.id === id),
    { id, credits: 2, pages: 2 },
  );
  assert.equal((await user.call('GET', '/account/usage?days=367')).status, 400);
});

test('usage includes every day in the range and excludes earlier days', (t) => {
  t.mock.method(Date, 'now', () => Date.parse('1970-01-11T23:59:00Z'));
  const createRow = (day, keyId) => ({ day, keyId, credits: 2, pages: 1 });
  assert.deepEqual(
    serializeUsage([createRow(7, 'old'), createRow(8, 'a'), createRow(10, 'a'), createRow(10, 'b')], 3),
    {
      days: [
        { date: '1970-01-09', credits: 2, pages: 1 },
        { date: '1970-01-10', credits: 0, pages: 0 },
        { date: '1970-01-11', credits: 4, pages: 2 },
      ],
      keys: [
        { id: 'a', credits: 4, pages: 2 },
        { id: 'b', credits: 2, pages: 1 },
      ],
    },
  );
});

test("a caller can rotate its key, but cannot revoke its last key or another account's key", async () => {
  const [user, otherUser] = [await leafmill.createUser(), await leafmill.createUser()];
  const [firstKey] = (await user.call('GET', '/account/keys')).body.keys;
  assert.match((await user.call('DELETE', `/account/keys/${firstKey.id}`)).body.error.message, /last key/);
  assert.equal((await otherUser.call('DELETE', `/account/keys/${firstKey.id}`)).status, 404);
  const { key } = (await user.call('POST', '/account/keys')).body;
  assert.equal((await user.call('DELETE', `/account/keys/${firstKey.id}`)).status, 200);
  assert.equal((await user.call('GET', '/account')).status, 401);
  assert.equal((await createReaderClient(leafmill.origin, key).getAccount()).account, user.name);
});

test('key creation is rejected after 1000 keys', async () => {
  const user = await leafmill.createUser();
  await Promise.all(Array.from({ length: 999 }, () => createApiKey(leafmill.store.accounts, user.name)));
  assert.match((await user.call('POST', '/account/keys')).body.error.message, /limit of 1000 keys/);
});

test("GET /jobs lists only the account's running jobs", async () => {
  const [user, otherUser] = [await leafmill.createUser(), await leafmill.createUser()];
  const url = `${site.origin}/pending`;
  await user.runJob('batch', { urls: [`${site.origin}/a`] });
  const id = await user.startJob('crawl', { url });
  const { jobs } = (await user.call('GET', '/jobs')).body;
  assert.deepEqual(
    jobs.map((job) => [job.id, job.kind, job.status, job.url]),
    [[id, 'crawl', 'running', url]],
  );
  assert.deepEqual((await otherUser.call('GET', '/jobs')).body, { jobs: [] });
  await user.call('DELETE', `/jobs/${id}`);
  assert.deepEqual((await user.call('GET', '/jobs')).body, { jobs: [] });
});
