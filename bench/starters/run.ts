// Checks the render decision (static or browser) on the official starter apps of six frameworks.
// Built pages are cached in .cache/starters. Delete that directory to rebuild with the latest releases.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from '../../src/index.ts';
import { starterBuilders } from './starters.ts';

const cacheDirectory = join(import.meta.dirname, '../../.cache/starters');
const buildTypes = ['client', 'server'];

for (const [framework, buildStarter] of Object.entries(starterBuilders)) {
  const getPagePath = (buildType) => join(cacheDirectory, `${framework}-${buildType}.html`);
  if (!buildTypes.map(getPagePath).every(existsSync)) {
    const workspace = join(cacheDirectory, framework);
    rmSync(workspace, { recursive: true, force: true });
    mkdirSync(workspace, { recursive: true });
    const html = buildStarter(workspace);
    for (const buildType of buildTypes) writeFileSync(getPagePath(buildType), html[buildType]);
    rmSync(workspace, { recursive: true });
  }
  for (const buildType of buildTypes) {
    const { needsBrowser, text } = extract(readFileSync(getPagePath(buildType), 'utf8'), {
      url: 'https://starter.example/',
    });
    const isCorrect = Boolean(needsBrowser) === (buildType === 'client');
    if (!isCorrect) process.exitCode = 1;
    const label = `${framework}, ${buildType}-rendered`.padEnd(26);
    console.log(
      `${isCorrect ? 'ok   ' : 'WRONG'} ${label} ${needsBrowser ? 'browser' : 'static '} ${text.length} characters`,
    );
  }
}
