import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Maps a Tesseract language code to the path of its model. A bundled language has no path. */
export type LanguageFiles = Record<string, string | null>;

export const bundledLanguages = ['eng', 'deu', 'fra', 'spa'];

/** Where the Tesseract packages of Debian, Fedora, Alpine and Homebrew install their models. */
const modelDirectories = [
  '/usr/share/tesseract-ocr/5/tessdata',
  '/usr/share/tesseract/tessdata',
  '/usr/share/tessdata',
  '/usr/local/share/tessdata',
  '/opt/homebrew/share/tessdata',
];

/** Returns the bundled languages and `extraLanguages`, which are codes or paths. Throws if a model does not exist. */
export function findLanguageFiles(extraLanguages: string[]): LanguageFiles {
  const files: LanguageFiles = Object.fromEntries(bundledLanguages.map((language) => [language, null]));
  for (const entry of extraLanguages.filter((language) => !bundledLanguages.includes(language))) {
    const candidates = entry.includes('.traineddata')
      ? [resolve(entry)]
      : modelDirectories.map((directory) => join(directory, `${entry}.traineddata`));
    const path = candidates.find((candidate) => existsSync(candidate));
    if (!path) {
      throw new Error(
        `LEAFMILL_OCR_LANGUAGES has "${entry}", but its model is not installed: no file at ${candidates.join(', ')}.`,
      );
    }
    files[basename(path).split('.')[0]!] = path;
  }
  return files;
}

/** Returns the path of a bundled language's model in its development dependency. */
export function resolvePackagedModel(language: string): string {
  const packageUrl = import.meta.resolve(`@tesseract.js-data/${language}`);
  return fileURLToPath(new URL(`4.0.0_best_int/${language}.traineddata.gz`, packageUrl));
}

/** Returns the path of a bundled language's model, which the build copies next to this module. */
export function resolveBundledModel(language: string): string {
  return import.meta.url.endsWith('.ts')
    ? resolvePackagedModel(language)
    : join(import.meta.dirname, `${language}.traineddata.gz`);
}
