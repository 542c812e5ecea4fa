// Compiles src/ to dist/ and copies the non-TypeScript files.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { bundledLanguages, resolvePackagedModel } from '../src/extract/ocr/languages.ts';
import { bundleInPlace } from './bundle.ts';
import { copyVendoredPackages } from './vendor.ts';

process.chdir(`${import.meta.dirname}/..`);
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
cpSync('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') });
// Copy one model per OCR language. Each language package also has an unused legacy model, several times as large.
for (const language of bundledLanguages)
  cpSync(resolvePackagedModel(language), `dist/extract/ocr/${language}.traineddata.gz`);
// Bundle `leafmill read`: loading its 300 modules individually takes longer than reading a page.
await bundleInPlace('dist/cli/commands/read.js');
await bundleInPlace('dist/extract/chunks/tokenizer.js');
copyVendoredPackages('dist');
chmodSync('dist/cli.js', 0o755);
