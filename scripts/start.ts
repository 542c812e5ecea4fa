// Installs what is missing, builds dist/ and runs `leafmill serve` in this process, so that it receives npm's signals.
// package.json runs this file with `exec`, because Debian's sh does not forward signals. Where the shell has no `exec`,
// as on Windows, the command after `||` runs it instead.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

for (const script of ['set-up.ts', 'build.ts']) {
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, script)], { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}
process.argv.splice(2, 0, 'serve');
await import(new URL('../dist/cli.js', import.meta.url).href);
