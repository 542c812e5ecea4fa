import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

function readPackageVersions(lockFile: string): Record<string, { version?: string; optional?: boolean }> {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {};
}

/** Runs `npm ci` in the working directory if a package of package-lock.json is missing or has another version. */
export function ensureDependencies(): void {
  const installedPackages = readPackageVersions('node_modules/.package-lock.json');
  const isStale = Object.entries(readPackageVersions('package-lock.json')).some(
    ([path, { version, optional }]) => path && !optional && installedPackages[path]?.version !== version,
  );
  if (!isStale) return;
  // The flags override the configuration that `npm install -g` and `npm pack --dry-run` export to their scripts.
  // It runs in a shell, because npm is a batch file on Windows.
  execSync('npm ci --include=dev --ignore-scripts --global=false --dry-run=false --prefix .', {
    stdio: ['inherit', 2, 2],
  });
}
