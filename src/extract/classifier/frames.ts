import { isHidden } from '../html/hidden.ts';
import { findClosest, type Node } from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';
import { minContentFrameSize, namePatterns } from './name-patterns.ts';
import { getElementNames } from './placeholders.ts';

/** Returns whether `frame` probably has main content, on a page at `url` with `proseSize` characters of prose. */
export function isContentFrame(
  frame: Node,
  proseSize: number,
  url: string | undefined,
  resolveUrl: UrlResolver,
): boolean {
  if (findClosest(frame, (node) => isHidden(node) || /^(?:noscript|template|aside|footer|nav)$/.test(node.tag)))
    return false;
  if (/^[01](?:px)?$/.test(frame.attrs.height ?? '')) return false;
  const { srcdoc, src = '', title, name, allow, allowfullscreen } = frame.attrs;
  if (srcdoc) return proseSize < 1000;
  const frameUrl = src.trim() ? URL.parse(resolveUrl(src) ?? '') : null;
  if (!frameUrl?.protocol.startsWith('http')) return false;
  if (frameUrl.origin === URL.parse(url ?? '')?.origin && proseSize < 1000) return true;
  const description = [
    getElementNames(frame),
    getElementNames(frame.parent ?? frame),
    frameUrl.host,
    frameUrl.pathname,
    title,
    name,
    allow,
  ].join(' ');
  return (
    allowfullscreen === undefined && !namePatterns.secondaryFrame.test(description) && isLargeFrame(frame, proseSize)
  );
}

/** Returns whether the markup of a cross-origin frame makes it large enough for main content. */
function isLargeFrame(frame: Node, proseSize: number): boolean {
  const getPixels = (dimension: 'width' | 'height'): number | undefined => {
    const styleValue = new RegExp(`(?:^|[;\\s])(?:min-)?${dimension}\\s*:\\s*([^;]+)`).exec(
      frame.attrs.style ?? '',
    )?.[1];
    const value = styleValue ?? frame.attrs[dimension];
    if (value === undefined) return undefined;
    return Number.parseFloat(value) * (/%|v[hw]|em/.test(value) ? 12 : 1) || undefined;
  };
  const { width, height } = minContentFrameSize;
  // A stylesheet may set the size. That is worth a render only if the page has little else.
  const defaultPixels = proseSize < 300 ? Infinity : 0;
  return (
    frame.tag === 'frame' ||
    ((getPixels('width') ?? Infinity) >= width && (getPixels('height') ?? defaultPixels) >= height)
  );
}
