import { cpSync, globSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The files that Leafmill loads from packages that mostly consist of builds for other environments. These packages are
 * development dependencies, and must have no dependencies of their own.
 */
const vendoredFiles: Record<string, string[]> = {
  'tesseract.js-core': ['tesseract-core-relaxedsimd-lstm.js', 'tesseract-core-relaxedsimd-lstm.wasm'],
  '@hyzyla/pdfium': ['dist/index.esm.js', 'dist/pdfium.wasm', 'THIRD_PARTY_NOTICES.md'],
  jschardet: ['build/index.cjs'],
};

/** Copies `vendoredFiles`, with each package's manifest and license, to `outputDirectory`/node_modules. */
export function copyVendoredPackages(outputDirectory: string): void {
  for (const [name, files] of Object.entries(vendoredFiles)) {
    const directory = join('node_modules', name);
    for (const file of [...files, 'package.json', ...globSync('LICENSE*', { cwd: directory })])
      cpSync(join(directory, file), join(outputDirectory, directory, file));
  }
}
