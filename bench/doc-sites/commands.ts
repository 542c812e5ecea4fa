import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const env = { ...process.env, CI: '1', DO_NOT_TRACK: '1', ASTRO_TELEMETRY_DISABLED: '1' };

export function runCommand(cwd, command) {
  execFileSync('nice', ['-n', '15', ...command.split(' ')], { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] });
}

export function writeFiles(directory, contentByPath) {
  for (const [path, content] of Object.entries(contentByPath)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
}

export function installNpmPackages(directory, packages) {
  if (existsSync(join(directory, 'package-lock.json'))) return;
  writeFiles(directory, { 'package.json': '{ "private": true }' });
  runCommand(directory, `npm install --no-audit --no-fund ${packages.join(' ')}`);
}

export function installPythonPackages(directory, packages) {
  runCommand(directory, 'python3 -m venv .venv');
  runCommand(directory, `.venv/bin/pip install --quiet ${packages.join(' ')}`);
}
