import type { Link } from '../../core/content.ts';
import {
  blockTags,
  findClosest,
  findDescendant,
  type Node,
  collapseWhitespace,
  getNormalizedText,
  walkElements,
} from './tree.ts';

/** Resolves `reference` to an absolute URL. Returns undefined if it is invalid. */
export type UrlResolver = (reference: string | undefined) => string | undefined;

export function createUrlResolver(pageUrl: string | undefined, baseHref?: string): UrlResolver {
  const declaredBaseUrl = baseHref === undefined ? undefined : URL.parse(baseHref, pageUrl)?.href;
  const baseUrl = isWebUrl(declaredBaseUrl) ? declaredBaseUrl : pageUrl;
  const urlCache = new Map<string, string | undefined>();
  const toAbsoluteUrl = (reference: string): string | undefined => URL.parse(reference, baseUrl)?.href;
  const resolveCached = (reference: string): string | undefined =>
    urlCache.getOrInsertComputed(reference, toAbsoluteUrl);
  return (reference) => {
    if (reference === undefined) return undefined;
    // Many references differ only in a fragment that needs no encoding, so parse the rest once.
    const fragmentIndex = reference.indexOf('#') + 1;
    if (fragmentIndex === 0 || !/^[^#]*#[\w.-]+$/.test(reference)) return resolveCached(reference);
    return resolveCached(reference.slice(0, fragmentIndex))?.concat(reference.slice(fragmentIndex));
  };
}

export function isWebUrl(url: string | undefined): url is string {
  return url !== undefined && (url.startsWith('https://') || url.startsWith('http://'));
}

const lazySourceAttributes = ['data-src', 'data-lazy-src', 'data-original', 'data-lazy', 'data-actualsrc', 'data-url'];
const sourceSetAttributes = ['data-srcset', 'data-lazy-srcset', 'srcset'];
const placeholderUrlPattern =
  /(?:^|[/_.-])(?:blank|spacer|placeholder|pixel|transparent|lazy|loading|1x1)\.(?:gif|png|svg)/i;

/**
 * Returns the source URL of `image`, preferring lazy-loading attributes because `src` is then a placeholder. Never
 * returns a data URL or a tracking pixel.
 */
export function getImageSource(image: Node): string | undefined {
  const { attrs } = image;
  const isUsableSource = (source: string | undefined): boolean =>
    !!source?.trim() && !/^\s*(?:data|blob|about):|^#/i.test(source);
  const lazySource = lazySourceAttributes.map((name) => attrs[name]).find(isUsableSource);
  if (lazySource) return lazySource;
  if (/^[01](?:px)?$/.test(attrs.width ?? '') && /^[01](?:px)?$/.test(attrs.height ?? '')) return undefined;
  if (isUsableSource(attrs.src) && !placeholderUrlPattern.test(attrs.src ?? '')) return attrs.src;
  const pictureSource =
    image.parent?.tag === 'picture' ? image.parent.children.find((node) => node.tag === 'source') : undefined;
  return [image, pictureSource]
    .flatMap((node) => sourceSetAttributes.map((name) => selectLargestCandidate(node?.attrs[name])))
    .find(isUsableSource);
}

function selectLargestCandidate(sourceSet: string | undefined): string | undefined {
  let largestUrl: string | undefined;
  let largestSize = 0;
  for (const [, url = '', size = '1'] of sourceSet?.matchAll(/([^\s,]\S*)(?:(?<!,)\s+([\d.]+)[wx])?/g) ?? []) {
    if (Number(size) > largestSize) {
      largestUrl = url.replace(/,$/, '');
      largestSize = Number(size);
    }
  }
  return largestUrl;
}

export function collectImageUrls(root: Node, resolveUrl: UrlResolver): string[] {
  const images = new Set<string>();
  walkElements(root, (node) => {
    const url = node.tag === 'img' ? resolveUrl(getImageSource(node)) : undefined;
    if (isWebUrl(url)) images.add(url);
  });
  return [...images];
}

function getLinkReference({ tag, attrs }: Node): string | undefined {
  if (tag === 'a' || tag === 'area') return attrs.href;
  return tag === 'frame' ? attrs.src : undefined;
}

function getAlternativeLabel(link: Node): string {
  const { attrs } = link;
  const label = attrs['aria-label'] || attrs.title || attrs.alt;
  return collapseWhitespace(label ?? findDescendant(link, (child) => child.tag === 'img')?.attrs.alt ?? '');
}

const maxOtherOccurrences = 1000;

export function collectLinks(root: Node, resolveUrl: UrlResolver, includeContext: boolean): Link[] {
  const links = new Map<string, Link>();
  const contexts = new Map<Node, { text: string; offset: number }>();
  const addLink = (node: Node, url: string): void => {
    const existingLink = links.get(url);
    const firstLink = existingLink?.text ? existingLink : undefined;
    if (firstLink && (!includeContext || (firstLink.otherOccurrences?.length ?? 0) >= maxOtherOccurrences)) return;
    const link: Link = { url, text: getNormalizedText(node) || getAlternativeLabel(node) };
    const block = includeContext ? findClosest(node, (ancestor) => blockTags.has(ancestor.tag)) : undefined;
    if (block) {
      const blockContext = contexts.getOrInsertComputed(block, () => ({ text: getNormalizedText(block), offset: 0 }));
      blockContext.offset += Math.max(
        0,
        blockContext.text.slice(blockContext.offset, blockContext.offset + 5000).indexOf(link.text),
      );
      link.context = blockContext.text
        .slice(Math.max(0, blockContext.offset - 100), blockContext.offset + link.text.length + 100)
        .trim();
    }
    if (firstLink) (firstLink.otherOccurrences ??= []).push({ text: link.text, context: link.context });
    else links.set(url, link);
  };
  walkElements(root, (node) => {
    const url = resolveUrl(getLinkReference(node));
    if (isWebUrl(url)) addLink(node, url);
    return node.tag !== 'template';
  });
  return [...links.values()];
}
