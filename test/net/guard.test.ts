import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import { startSite } from '../support/site.ts';
import { listenOnLoopback, createTestClient, getBodyText } from './servers.ts';

const splitWords = (list) => list.trim().split(/\s+/);

test('allows only public unicast addresses by default', () => {
  const guard = new AddressGuard([]);
  for (const ip of splitWords('93.184.215.14 172.32.0.1 2606:4700::1111 ::ffff:93.184.215.14 64:ff9b::93.184.215.14')) {
    assert.equal(guard.getBlockReason(ip), undefined, ip);
  }
  for (const ip of splitWords(`
    0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 ::93.184.215.14 ::ffff:0:a00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::808:808
    2002:7f00:1:: 2001:0:4136:e378:8000:63bf:3fff:fdd2 4000::1`)) {
    assert.match(guard.getBlockReason(ip) ?? '', /LEAFMILL_ALLOW_NETWORKS/, ip);
  }
  assert.match(guard.getBlockReason('example.com'), /not an IP address/);
});

test('allows only the configured CIDR ranges and addresses', () => {
  const guard = new AddressGuard(['10.1.0.0/16', ' 192.168.0.7', 'fd00::/8', '::ffff:172.16.0.0/120'], '--allow');
  for (const ip of splitWords('10.1.2.3 ::ffff:10.1.2.3 192.168.0.7 fd00::5 172.16.0.9')) {
    assert.equal(guard.getBlockReason(ip), undefined, ip);
  }
  for (const ip of splitWords('10.2.0.1 192.168.0.8 ::1 172.16.1.9')) assert.match(guard.getBlockReason(ip), /--allow/);
});

test('an invalid network throws an error that names the setting and the entry', () => {
  for (const entry of ['10/8', '10.0.0.0/33', 'localhost', '10.0.0.0/', '']) {
    assert.throws(() => new AddressGuard([entry]), { message: new RegExp(`LEAFMILL_ALLOW_NETWORKS: "${entry}"`) });
  }
});

test('blocks every loopback notation before connecting, over HTTP and HTTPS', async () => {
  await using site = await listenOnLoopback(net.createServer((socket) => socket.end()));
  using client = createTestClient({ allow: [] });
  for (const scheme of ['http', 'https']) {
    for (const host of splitWords(`127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. %31%32%37.0.0.1 ①②⑦.0.0.1
      0.0.0.0 [::ffff:127.0.0.1] [0:0:0:0:0:ffff:7f00:1] localhost LOCALHOST app.localhost`)) {
      const { failure } = await client.get(`${scheme}://${host}:${site.port}/`);
      assert.equal(failure?.code, 'invalid_url', `${scheme}://${host}`);
    }
  }
  assert.equal(site.sockets.length, 0);
});

test('connects only to the allowed addresses of a hostname', async () => {
  await using site = await startSite({ '/': 'home' });
  using client = createTestClient({ allow: ['127.0.0.1'] });
  assert.equal(getBodyText(await client.get(site.origin.replace('127.0.0.1', 'localhost'))), 'home');
});
