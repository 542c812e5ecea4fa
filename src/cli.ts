#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { printToStderr } from './cli/output.ts';

enableCompileCache();
// `leafmill read URL | head` closes the pipe early, which is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
try {
  const { program } = await import('./cli/program.ts');
  await program.parseAsync();
} catch (error) {
  printToStderr(`leafmill: ${(error as Error).message}`);
  process.exit(1);
}
