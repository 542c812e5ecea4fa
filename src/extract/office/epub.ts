import { type Node, walkElements } from '../html/tree.ts';
import { type Archive, resolvePath } from './archive.ts';
import { parseHtmlPart } from './html-part.ts';
import { findChild, findElement, findElements, getChildren, UnreadableFileError } from './xml.ts';

/** Converts the chapters of an EPUB in spine order. `properties` is the package's metadata element. */
export function convertEpub(archive: Archive): { blocks: Node[]; properties: Node | undefined } {
  const packagePath = findElement(archive.readXml('META-INF/container.xml'), 'rootfile')?.attrs['full-path'] ?? '';
  const root = archive.readXml(packagePath);
  const itemsById = new Map(getChildren(findChild(root, 'manifest'), 'item').map(({ attrs }) => [attrs.id, attrs]));
  // A book without DRM may still list its fonts as encrypted.
  const encryptedPaths = new Set(
    findElements(archive.readOptionalXml('META-INF/encryption.xml'), 'CipherReference').map(({ attrs }) =>
      resolvePath('', attrs.URI ?? ''),
    ),
  );
  const blocks = getChildren(findChild(root, 'spine'), 'itemref').flatMap(({ attrs }) => {
    const item = itemsById.get(attrs.idref);
    if (!item)
      throw new UnreadableFileError(`is corrupt: the spine item "${attrs.idref?.slice(0, 40)}" is not in the manifest`);
    const path = resolvePath(packagePath, item.href ?? '');
    if (encryptedPaths.has(path)) throw new UnreadableFileError('is encrypted with DRM');
    if (!/html|xml/.test(item['media-type'] ?? 'html')) return [];
    const chapter = parseHtmlPart(archive.readBytes(path), true);
    qualifyAnchors(chapter, path);
    return chapter;
  });
  return { blocks, properties: findChild(root, 'metadata') };
}

/** Makes ids unique in the book and converts links between chapters to fragments, so that notes match their references. */
function qualifyAnchors(chapter: Node, path: string): void {
  walkElements(chapter, (node) => {
    const { id, href } = node.attrs;
    if (id !== undefined) node.attrs.id = `${path}#${id}`;
    if (href === undefined || URL.canParse(href)) return;
    const [reference, fragment = ''] = href.split('#');
    node.attrs.href = `#${reference ? resolvePath(path, reference) : path}#${fragment}`;
    if (node.attrs['epub:type']?.includes('noteref')) node.addAttributes({ role: 'doc-noteref' });
  });
}
