// Installs missing npm packages and Chromium. With --for-tests, also installs the Debian packages that the tests use.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { ensureDependencies } from './dependencies.ts';

process.chdir(`${import.meta.dirname}/..`);

function exitWithError(message: string): never {
  console.error(message);
  process.exit(1);
}

function runCommand(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: ['inherit', 2, 2] });
}

if (parseInt(process.versions.node) < 26)
  exitWithError(`Leafmill requires Node.js 26 or later; the current version is ${process.version}.`);

ensureDependencies();

const { ensureChromium } = await import('../src/browser/chromium/install.ts');
const printMessage = (_: object, message: string): void => console.error(message);
const chromium = await ensureChromium(process.env['LEAFMILL_CHROMIUM'], {
  info: printMessage,
  warn: printMessage,
  error: printMessage,
});
if (!chromium.ok) exitWithError(chromium.failure.message);

if (process.argv.includes('--for-tests')) {
  const { default: which } = await import('which');
  const hasProgram = (program: string): boolean => which.sync(program, { nothrow: true }) !== null;
  const missingPackages = Object.entries({
    'redis-server': hasProgram('redis-server'),
    'libnss3-tools': hasProgram('certutil'),
    curl: hasProgram('curl'),
    openssl: hasProgram('openssl'),
    tini: hasProgram('tini'),
    'tinyproxy-bin': hasProgram('tinyproxy'),
    'postgresql-doc-15': existsSync('/usr/share/doc/postgresql-doc-15/html/index.html'),
    'tesseract-ocr-rus': existsSync('/usr/share/tesseract-ocr/5/tessdata/rus.traineddata'),
    'tesseract-ocr-chi-sim': existsSync('/usr/share/tesseract-ocr/5/tessdata/chi_sim.traineddata'),
    'python3.11-doc': existsSync('/usr/share/doc/python3.11/html/index.html'),
  }).flatMap(([name, isInstalled]) => (isInstalled ? [] : [name]));
  if (missingPackages.length > 0 && !hasProgram('apt-get'))
    exitWithError(`apt-get was not found. The tests require these Debian packages: ${missingPackages.join(', ')}.`);
  if (missingPackages.length > 0) {
    const rootCommand = process.getuid?.() === 0 ? 'env' : 'sudo';
    // Slim images exclude /usr/share/doc by default, so include it explicitly.
    const aptOptions = [
      '-qq',
      '--no-install-recommends',
      '--reinstall',
      '-o',
      'Dpkg::Options::=--path-include=/usr/share/doc/*',
    ];
    runCommand(rootCommand, 'apt-get', 'update', '-qq');
    runCommand(rootCommand, 'DEBIAN_FRONTEND=noninteractive', 'apt-get', 'install', ...aptOptions, ...missingPackages);
  }
}
