import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Logger } from '../../core/log.ts';
import { ensureProgram } from './install.ts';

/**
 * Creates a temporary home directory whose NSS database makes Chromium on Linux trust the certificates in `pem`.
 * Returns undefined if `certutil` is unavailable. Chromium's switch for trusting a public key is not used, because it
 * also accepts a hostname mismatch, and any chain that merely includes the certificate.
 */
export async function createNssHomeDirectory(
  pem: string,
  log: Logger,
): Promise<(Disposable & { path: string }) | undefined> {
  if (!(await ensureProgram('certutil', 'libnss3-tools', log))) {
    log.warn({}, 'Chromium will not trust the extra CA without certutil. On Debian: apt-get install libnss3-tools.');
    return undefined;
  }
  const home = mkdtempDisposableSync(join(tmpdir(), 'leafmill-trust-'));
  const databaseDirectory = join(home.path, '.pki/nssdb');
  mkdirSync(databaseDirectory, { recursive: true });
  const databaseArgs = ['-d', `sql:${databaseDirectory}`];
  execFileSync('certutil', ['-N', '--empty-password', ...databaseArgs]);
  const certificates = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  for (const [index, certificate] of certificates.entries()) {
    execFileSync('certutil', ['-A', '-a', '-n', `extra ${index}`, '-t', 'CP,,', ...databaseArgs], {
      input: certificate,
    });
  }
  return home;
}
