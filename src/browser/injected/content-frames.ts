import type { minContentFrameSize, namePatterns } from '../../extract/classifier/name-patterns.ts';
import type { TreeAccessors } from './tree.ts';

interface ContentFrameDependencies extends TreeAccessors {
  listUnreadableFrames: typeof listUnreadableFrames;
  namePatterns: typeof namePatterns;
  minContentFrameSize: typeof minContentFrameSize;
}

/**
 * Returns the frames that `flattenDocument` cannot read, except advertisements, players and other widgets.
 * Serialized into the page: must not reference module scope.
 */
export function listUnreadableFrames({
  getFrameDocument,
  namePatterns,
}: ContentFrameDependencies): HTMLIFrameElement[] {
  return [...document.querySelectorAll<HTMLIFrameElement>('iframe[src], frame[src]')].filter((frame) => {
    const url = URL.parse(frame.src);
    const frameDocument = getFrameDocument(frame);
    const isReadable = frameDocument && (frameDocument.URL !== 'about:blank' || frameDocument.body.hasChildNodes());
    if (isReadable || !url?.protocol.startsWith('http') || frame.closest('nav, aside, footer, dialog')) return false;
    const names = [frame, frame.parentElement].map((element) => `${element?.id} ${element?.className}`);
    const description = [...names, url.host, url.pathname, frame.name, frame.title, frame.allow].join(' ');
    return !namePatterns.secondaryFrame.test(description);
  });
}

/**
 * Returns those of `listUnreadableFrames` that probably have main content: large cross-origin frames, and frames that
 * failed to load. Starts loading the lazy ones. `charCount` is the length of the page's own text.
 * Serialized into the page: must not reference module scope.
 */
export function findUnreadFrames(functions: ContentFrameDependencies, charCount: number): Element[] {
  const { minContentFrameSize } = functions;
  // Beside a long text, only a frame of about the viewport's height is main content.
  const minHeight = minContentFrameSize.height * (charCount < 2000 ? 1 : 2);
  const frames = functions.listUnreadableFrames(functions).filter((frame) => {
    const { width, height } = frame.getBoundingClientRect();
    if (new URL(frame.src).origin === origin) return width >= 100 && height >= 100;
    // A frame with the default height is the content of a page that has little else.
    if (charCount < 150 && height >= 150 && height <= 154 && width >= 300) return true;
    return width >= Math.min(minContentFrameSize.width, innerWidth * 0.8) && height >= minHeight;
  });
  for (const frame of frames) frame.loading = 'eager';
  return frames;
}
