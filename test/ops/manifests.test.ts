import assert from 'node:assert/strict';
import { test } from 'node:test';
import ipaddr from 'ipaddr.js';
import { settingsSchema } from '../../src/core/settings.ts';
import { AddressGuard } from '../../src/net/egress/guard.ts';
import {
  alerts,
  getBaseObject,
  getContainerEnvironment,
  image,
  getPodSpec,
  readDocuments,
  readText,
  roles,
} from './manifests.ts';

const [compose] = readDocuments('docker/compose.yaml');
const settings = { ...image.env, ...getContainerEnvironment(getPodSpec('gateway').containers[0], {}) };

test('the Ingress and the reverse proxy route the same paths, excluding metrics and the admin API', () => {
  const paths = getBaseObject('Ingress', 'leafmill').spec.rules[0].http.paths.map(({ path }) => path);
  const [, pathAlternatives] = /path_regexp \^\/\((.*?)\)/.exec(readText('docker/Caddyfile'));
  assert.deepEqual(
    pathAlternatives.split('|').map((name) => `/${name.replace('\\', '')}`),
    paths,
  );
  for (const privatePath of ['/metrics', '/admin/v1']) assert.ok(!paths.some((path) => privatePath.startsWith(path)));
});

test('compose publishes ports only on loopback, and none for the roles or Redis', () => {
  for (const name of [...roles, 'redis']) assert.equal(compose.services[name].ports, undefined);
  for (const port of Object.values(compose.services).flatMap(({ ports = [] }) => ports)) {
    assert.match(port, /^(\$\{\w+:-)?127\.0\.0\.1:/);
  }
});

test('every LEAFMILL_ variable is a known setting, and no secret has a default', () => {
  for (const name of Object.keys({ ...settings, ...compose.services.gateway.environment })) {
    if (name.startsWith('LEAFMILL_')) assert.ok(name in settingsSchema.shape, name);
  }
  assert.equal(settings.LEAFMILL_SECRET, undefined);
  for (const role of roles) assert.match(compose.services[role].environment.LEAFMILL_SECRET, /^\$\{LEAFMILL_SECRET:\?/);
});

test('the termination grace period of each role exceeds its drain timeout', () => {
  for (const role of roles) {
    const { terminationGracePeriodSeconds, containers } = getPodSpec(role);
    const preStop = containers[0].lifecycle?.preStop.sleep.seconds ?? 0;
    assert.ok(terminationGracePeriodSeconds > preStop + Number(settings.LEAFMILL_DRAIN_SECONDS));
    assert.ok(parseInt(compose.services[role].stop_grace_period) > settingsSchema.parse({}).LEAFMILL_DRAIN_SECONDS);
  }
});

test('the network policy blocks private ranges and allows every address that the address guard allows', () => {
  const { spec } = getBaseObject('NetworkPolicy', 'roles');
  const ipBlocks = spec.egress.flatMap(({ to }) => to).flatMap(({ ipBlock }) => ipBlock ?? []);
  const isInRange = (ip, cidr) =>
    ip.includes(':') === cidr.includes(':') && ipaddr.parse(ip).match(ipaddr.parseCIDR(cidr));
  const isAllowed = (ip) =>
    ipBlocks.some(
      ({ cidr, except }) => isInRange(ip, cidr) && !except.some((excludedRange) => isInRange(ip, excludedRange)),
    );
  for (const ip of ['10.1.2.3', '172.31.0.1', '192.168.1.1', '169.254.1.1', '100.64.0.1', 'fd00::1', 'fe80::1']) {
    assert.equal(isAllowed(ip), false, ip);
  }
  const guard = new AddressGuard([]);
  for (let prefix = 0; prefix < 2 ** 16; prefix += 16) {
    const ip = `${prefix >> 8}.${prefix & 255}.1.1`;
    assert.ok(isAllowed(ip) || guard.getBlockReason(ip), ip);
  }
});

test('docs/operations.md documents every alert', () => {
  for (const { alert } of alerts) assert.ok(readText('docs/operations.md').includes(alert), alert);
});
