import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { HostResolver } from '../../src/net/egress/host-resolver.ts';

/** Starts a DNS server with the IPv4 addresses in `records`. It withholds its answers for `slow…` names until disposal. */
async function startDnsServer(records) {
  const socket = createSocket('udp4');
  socket.on('message', (query, { port, address }) => {
    const labels = [];
    let offset = 12;
    for (; query[offset] > 0; offset += query[offset] + 1)
      labels.push(query.toString('latin1', offset + 1, offset + 1 + query[offset]));
    const name = labels.join('.').toLowerCase();
    const ip = records[name];
    const hasAnswer = ip && query.readUInt16BE(offset + 1) === 1;
    const header = [query[0], query[1], 0x81, ip ? 0x80 : 0x83, 0, 1, 0, hasAnswer ? 1 : 0, 0, 0, 0, 0];
    const answer = hasAnswer ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...ip.split('.').map(Number)] : [];
    const response = Buffer.from([...header, ...query.subarray(12, offset + 5), ...answer]);
    const sendResponse = () => new Promise((resolve) => socket.send(response, port, address, resolve));
    if (name.startsWith('slow')) withheldResponses.push(sendResponse);
    else void sendResponse();
  });
  const withheldResponses = [];
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${socket.address().port}`,
    async [Symbol.asyncDispose]() {
      await Promise.all(withheldResponses.map((sendResponse) => sendResponse()));
      socket.close();
    },
  };
}

test('slow lookups delay no other lookup, and the hosts file and search domains still apply', async () => {
  const slowHosts = Array.from({ length: 8 }, (_, index) => `slow${index}.test`);
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-test-'));
  await using server = await startDnsServer({
    ...Object.fromEntries(slowHosts.map((host) => [host, '127.0.0.9'])),
    'site.test': '127.0.0.2',
    'site.test.corp.test': '127.0.0.8',
    'wiki.corp.test': '127.0.0.3',
    'pinned.test': '127.0.0.8',
  });
  const hostsPath = join(directory.path, 'hosts');
  const resolvConfPath = join(directory.path, 'resolv.conf');
  await writeFile(hostsPath, '# 127.0.0.8 site.test\n::1 pinned.test\n127.0.0.4\tother Pinned.test # comment\n');
  await writeFile(resolvConfPath, 'search none.test corp.test\n');
  const systemHosts = [];
  const resolver = new HostResolver({
    hostsPath,
    resolvConfPath,
    servers: [server.address],
    lookupWithSystem: (host) => new Promise(() => systemHosts.push(host)),
  });
  for (const host of slowHosts) resolver.resolveHost(host).catch(() => {});

  const listAddresses = (host) =>
    resolver.resolveHost(host).then(
      (addresses) => addresses.map(({ address }) => address),
      ({ code }) => code,
    );
  assert.deepEqual(await Promise.all(['site.test', 'wiki', 'pinned.test', 'missing.test'].map(listAddresses)), [
    ['127.0.0.2'],
    ['127.0.0.3'],
    ['127.0.0.4', '::1'],
    'ENOTFOUND',
  ]);
  assert.deepEqual(systemHosts, ['slow0.test']);
});

test('the system resolver answers while it is not blocked', async () => {
  const resolver = new HostResolver({ lookupWithSystem: async (host) => [{ address: host, family: 4 }] });
  const results = await Promise.all(['a.test', 'b.test', 'c.localhost'].map((host) => resolver.resolveHost(host)));
  assert.deepEqual(
    results.map(([{ address }]) => address),
    ['a.test', 'b.test', 'localhost'],
  );
});
