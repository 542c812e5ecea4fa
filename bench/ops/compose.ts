import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { repositoryRoot } from '../../test/ops/manifests.ts';

function readComposeConfig(secrets: Record<string, string>) {
  const args = ['--env-file', '/dev/null', '-f', 'docker/compose.yaml', '--profile', '*', 'config', '--format', 'json'];
  const env = { ...process.env, ...secrets };
  return JSON.parse(
    execFileSync('docker-compose', args, { cwd: repositoryRoot, env, encoding: 'utf8', stdio: 'pipe' }),
  );
}

test('compose.yaml is valid with the secrets set, and invalid without LEAFMILL_SECRET', () => {
  const secrets = { LEAFMILL_SECRET: 'a', REDIS_PASSWORD: 'b', GRAFANA_PASSWORD: 'c' };
  const { services } = readComposeConfig(secrets);
  for (const { type, source } of Object.values<any>(services).flatMap(({ volumes = [] }) => volumes)) {
    if (type === 'bind') assert.ok(readFileSync(source).length > 0);
  }
  assert.throws(() => readComposeConfig({ ...secrets, LEAFMILL_SECRET: '' }), /make-env/);
});
