import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { createReaderClient, startLeafmill } from '../support/leafmill.ts';
import { createAdminClient, adminToken } from './admin-client.ts';

test('the admin API returns 404 when LEAFMILL_ADMIN_TOKEN is unset', async () => {
  await using leafmill = await startLeafmill();
  for (const token of ['', 'undefined', adminToken]) {
    const { status, body } = await createAdminClient(leafmill.origin, token)('POST', '/accounts', {
      name: 'a',
      credits: 1,
    });
    assert.equal(status, 404);
    assert.match(body.error.message, /LEAFMILL_ADMIN_TOKEN/);
  }
  assert.deepEqual(await leafmill.store.accounts.listAccounts(), []);
});

for (const store of ['sqlite', 'redis']) {
  describe(store, () => {
    let leafmill, callAdminApi;
    before(async () => {
      leafmill = await startLeafmill({ store, env: { LEAFMILL_ADMIN_TOKEN: adminToken } });
      callAdminApi = createAdminClient(leafmill.origin);
    });
    after(() => leafmill.close());

    test('the admin API accepts only the admin token, and the Reader API rejects it', async () => {
      const { key } = await leafmill.createUser();
      for (const token of ['', key, adminToken.slice(0, -1), `${adminToken}s`])
        assert.equal((await createAdminClient(leafmill.origin, token)('GET', '/accounts')).status, 401);
      assert.equal((await createReaderClient(leafmill.origin, adminToken).call('GET', '/account')).status, 401);
    });

    test('an account can be created once, listed, retrieved and updated', async () => {
      const name = 'Mühle am Bach@example.com';
      const path = `/accounts/${encodeURIComponent(name)}`;
      const createResponse = await callAdminApi('POST', '/accounts', { name, credits: 50 });
      assert.partialDeepStrictEqual(createResponse, {
        status: 201,
        body: { account: name, credits: 50, concurrency: 10 },
      });
      const duplicateResponse = await callAdminApi('POST', '/accounts', { name, credits: 999 });
      assert.deepEqual([duplicateResponse.status, duplicateResponse.body.error.code], [409, 'conflict']);
      assert.equal((await callAdminApi('PATCH', path, { concurrency: 3 })).body.concurrency, 3);
      const account = await createReaderClient(leafmill.origin, createResponse.body.key).getAccount();
      assert.partialDeepStrictEqual(account, { credits: 50, concurrency: 3 });
      assert.partialDeepStrictEqual((await callAdminApi('GET', '/accounts')).body.accounts, [account]);
      const accountDetails = (await callAdminApi('GET', path)).body;
      assert.equal(accountDetails.keys.length, 1);
      assert.ok(!JSON.stringify(accountDetails).includes(createResponse.body.key));
      assert.equal((await callAdminApi('POST', '/accounts', { name: 'own', unmetered: true })).body.credits, null);
    });

    test('concurrent grants with the same id are applied once', async () => {
      const user = await leafmill.createUser({ credits: 5 });
      const grantCredits = (fields) => callAdminApi('POST', `/accounts/${user.name}/grants`, fields);
      const responses = await Promise.all(
        Array.from({ length: 20 }, () => grantCredits({ id: 'pay 1', credits: 100 })),
      );
      assert.ok(responses.every(({ status, body }) => status === 200 && body.credits === 105));
      assert.equal(responses.filter(({ body }) => !body.repeated).length, 1);
      const conflictResponse = await grantCredits({ id: 'pay 1', credits: 200 });
      assert.deepEqual([conflictResponse.status, conflictResponse.body.error.code], [409, 'conflict']);
      assert.match(conflictResponse.body.error.message, /"pay 1" already exists with an amount other than 200/);
      assert.match((await grantCredits({ credits: 200 })).body.error.message, /^id is missing/);
      assert.equal((await grantCredits({ id: 'pay 2', credits: 1e12 })).body.credits, 1e12 + 105);
    });

    test('a key is valid until it is revoked, and can be revoked only under its own account', async () => {
      const [user, otherUser] = [await leafmill.createUser(), await leafmill.createUser()];
      const { body } = await callAdminApi('POST', `/accounts/${user.name}/keys`, { label: 'shop' });
      const getStatus = async () =>
        (await createReaderClient(leafmill.origin, body.key).call('GET', '/account')).status;
      assert.equal((await callAdminApi('DELETE', `/accounts/${otherUser.name}/keys/${body.id}`)).status, 404);
      assert.equal(await getStatus(), 200);
      const { keys } = (await callAdminApi('DELETE', `/accounts/${user.name}/keys/${body.id}`)).body;
      assert.partialDeepStrictEqual(keys, [{ revoked: false }, { label: 'shop', revoked: true }]);
      assert.equal(await getStatus(), 401);
    });

    test('invalid requests return a specific error and modify no account', async () => {
      const { name } = await leafmill.createUser({ credits: 5 });
      const accounts = await callAdminApi('GET', '/accounts');
      const assertRejected = async (method, path, json, expectedStatus, expectedMessage) => {
        const response = await callAdminApi(method, path, json);
        assert.equal(response.status, expectedStatus, `${method} ${path}`);
        assert.match(response.body.error.message, expectedMessage);
      };
      await assertRejected('POST', '/accounts', undefined, 400, /name is missing/);
      await assertRejected('POST', '/accounts', { name: 'x' }, 400, /either credits or unmetered/);
      await assertRejected(
        'POST',
        '/accounts',
        { name: 'x', credits: 1, unmetered: true },
        400,
        /either credits or unmetered/,
      );
      await assertRejected('POST', '/accounts', { name: '../x', credits: 1 }, 400, /name must be/);
      await assertRejected('POST', '/accounts', { name: 'C++', credits: 1 }, 400, /end with a letter, digit or period/);
      await assertRejected('PATCH', `/accounts/${name}`, { concurrency: 0 }, 400, /concurrency/);
      await assertRejected(
        'PATCH',
        `/accounts/${name}`,
        { concurrency: 1, credits: 9 },
        400,
        /Unknown parameter: credits/,
      );
      await assertRejected('POST', `/accounts/${name}/grants`, { id: 'a', credits: -1 }, 400, /credits/);
      await assertRejected('POST', `/accounts/${name}/grants`, { id: 'a', credits: 1.5 }, 400, /credits/);
      await assertRejected('POST', `/accounts/${name}/grants`, { id: '', credits: 1 }, 400, /id must be/);
      await assertRejected('POST', '/accounts/nobody/grants', { id: 'a', credits: 1 }, 404, /no account "nobody"/);
      await assertRejected('POST', '/accounts/nobody/keys', {}, 404, /no account "nobody"/);
      await assertRejected('PATCH', '/accounts/nobody', { concurrency: 1 }, 404, /no account "nobody"/);
      await assertRejected('GET', '/accounts/%E0%A4', undefined, 400, /cannot be read/);
      assert.deepEqual(await callAdminApi('GET', '/accounts'), accounts);
    });
  });
}
