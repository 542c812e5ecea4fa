import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';

export const cacheDirectory = join(import.meta.dirname, '../../.cache/documents');

/** Returns the location of `path` in a Debian package, which is downloaded and unpacked into the cache on first use. */
function getDebianPackagePath(name, path) {
  const packageDirectory = join(cacheDirectory, name);
  if (!existsSync(packageDirectory)) {
    const tempDirectory = `${packageDirectory}.part`;
    mkdirSync(tempDirectory, { recursive: true });
    execFileSync('apt-get', ['download', '-qq', name], { cwd: tempDirectory, stdio: 'pipe' });
    const archive = readdirSync(tempDirectory).find((file) => file.endsWith('.deb'));
    execFileSync('dpkg', ['-x', archive, '.'], { cwd: tempDirectory });
    renameSync(tempDirectory, packageDirectory);
  }
  return join(packageDirectory, path);
}

const rManualDirectory = 'usr/share/R/doc/manual';

/**
 * The benchmark PDFs. `scanPages` are rasterized for OCR. `html` is the HTML edition of the same text. `columns` is
 * each column's text area, as x, y, width and height in points.
 */
export const corpus = [
  {
    name: 'two-column paper',
    pdf: getDebianPackagePath('r-cran-rcpp', 'usr/lib/R/site-library/Rcpp/doc/Rcpp-introduction.pdf'),
    scanPages: [1, 5],
    columns: [
      [0, 0, 306, 735],
      [306, 0, 306, 735],
    ],
  },
  {
    name: 'manual with tables',
    pdf: getDebianPackagePath('debian-reference-en', 'usr/share/debian-reference/debian-reference.en.pdf'),
    html: getDebianPackagePath('debian-reference-en', 'usr/share/debian-reference'),
  },
  {
    name: 'book',
    pdf: getDebianPackagePath('r-doc-pdf', `${rManualDirectory}/R-exts.pdf`),
    html: getDebianPackagePath('r-doc-html', `${rManualDirectory}/R-exts.html`),
    scanPages: [12, 13, 14, 15],
  },
  {
    name: 'manual page',
    pdf: getDebianPackagePath('bash-doc', 'usr/share/doc/bash/bash.pdf'),
    html: getDebianPackagePath('bash-doc', 'usr/share/doc/bash/bash.html'),
  },
  {
    name: 'Japanese manual',
    pdf: getDebianPackagePath('debian-reference-ja', 'usr/share/debian-reference/debian-reference.ja.pdf'),
  },
];

export const longPdf = getDebianPackagePath('r-doc-pdf', `${rManualDirectory}/fullrefman.pdf`);
export const shortPdf = getDebianPackagePath('r-doc-pdf', `${rManualDirectory}/R-data.pdf`);
