import { join } from 'node:path/posix';
import { unescape } from 'node:querystring';
import filenamify from 'filenamify';
import type { SerializedPage } from './page-serializer.ts';
import type { Content } from '../../core/content.ts';
import { computeShortHash } from '../../core/serialization.ts';
import { getHashRoute } from '../../pipeline/url-key.ts';

const maxDirectoryDepth = 12;

/** Returns a valid file name of at most 70 characters, which is under 255 bytes at three bytes a character. */
function sanitizeFileName(segment: string): string {
  return filenamify(unescape(segment).replace(/^\.+/, ''), { replacement: '_', maxLength: 70 }) || '_';
}

/** Returns the page's Markdown with YAML front matter, which includes the outputs of the language model. */
export function formatPageFile({
  final_url,
  title,
  content,
  json,
  summary,
  answer,
}: Pick<SerializedPage, 'final_url' | 'title' | 'content'> & Pick<Content, 'json' | 'summary' | 'answer'>): string {
  // A JSON value is a YAML value too.
  const lines = Object.entries({ url: final_url, title, json, summary, answer })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`);
  return `---\n${lines.join('')}---\n\n${content}\n`;
}

/** Allocates the paths of Markdown files, in a tree that follows their URLs. No path is returned twice. */
export class PagePathAllocator {
  /** In lower case, since some file systems are case-insensitive. */
  readonly #usedPaths = new Set<string>();

  /** Returns a relative path with forward slashes. */
  allocatePath(url: URL): string {
    const route = getHashRoute(url);
    const segments = (route ? url.pathname.replace(/\/(?:index\.html)?$/, '') + route : url.pathname).split('/');
    const name = sanitizeFileName(
      (segments.pop()!.replace(/\.(?:x?html?|php|aspx?|md)$/i, '') || 'index') + url.search,
    );
    // A directory name never ends in .md, so it cannot collide with a file.
    const directories = [url.host, ...segments.filter(Boolean).slice(0, maxDirectoryDepth)].map((segment) =>
      sanitizeFileName(segment).replace(/\.md$/i, '_md'),
    );
    let path = join(...directories, name);
    while (this.#usedPaths.has(path.toLowerCase()))
      path = join(...directories, `${name}-${computeShortHash(path + url.href).slice(0, 6)}`);
    this.#usedPaths.add(path.toLowerCase());
    return `${path}.md`;
  }
}
