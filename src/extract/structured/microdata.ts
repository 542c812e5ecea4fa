import type { MicrodataItem } from '../../core/content.ts';
import { type Node, walkElements } from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';
import { getElementText, type OutputBudget } from './fields.ts';

/** The attribute that holds a property's URL, by element (HTML Standard, "Values"). */
const urlAttributeByTag = new Map([
  ...['audio', 'embed', 'iframe', 'img', 'source', 'track', 'video'].map((tag) => [tag, 'src'] as const),
  ...['a', 'area', 'link'].map((tag) => [tag, 'href'] as const),
  ['object', 'data'] as const,
]);
const valueAttributeByTag = new Map([
  ['data', 'value'],
  ['meter', 'value'],
  ['time', 'datetime'],
]);
const maxItemDepth = 32;

function splitTokens(attribute: string | undefined): string[] {
  return attribute?.match(/\S+/g) ?? [];
}

/** Returns the top-level microdata items below `root`, in the JSON form of the HTML Standard. */
export function extractMicrodata(
  root: Node,
  elementsById: Map<string, Node>,
  resolveUrl: UrlResolver,
  budget: OutputBudget,
): MicrodataItem[] {
  const getTextValue = (element: Node): string => {
    const { tag, attrs } = element;
    // Search engines read `content` on any element, so sites rely on it.
    if (attrs.content !== undefined) return attrs.content;
    const urlAttribute = urlAttributeByTag.get(tag);
    if (urlAttribute) return resolveUrl(attrs[urlAttribute]) ?? '';
    return attrs[valueAttributeByTag.get(tag) ?? ''] ?? getElementText(element);
  };

  /** `ancestors` are the items being built. `itemref` can make an item its own property. */
  const buildItem = (scope: Node, ancestors: Node[]): MicrodataItem => {
    const properties = new Map<string, (string | MicrodataItem)[]>();
    const visitElement = (element: Node): boolean => {
      if (budget.isExceeded) return false;
      const isItem = element.attrs.itemscope !== undefined;
      if (isItem && (ancestors.includes(element) || ancestors.length === maxItemDepth)) return false;
      for (const name of splitTokens(element.attrs.itemprop)) {
        const value = isItem ? buildItem(element, [...ancestors, element]) : budget.consume(getTextValue(element));
        properties.getOrInsert(budget.consume(name), []).push(value);
      }
      return !isItem;
    };
    walkElements(scope, visitElement);
    for (const id of splitTokens(scope.attrs.itemref)) {
      const element = elementsById.get(id);
      if (element && visitElement(element)) walkElements(element, visitElement);
    }
    return {
      type: splitTokens(scope.attrs.itemtype),
      id: scope.attrs.itemid,
      properties: Object.fromEntries(properties),
    };
  };

  const items: MicrodataItem[] = [];
  walkElements(root, (element) => {
    if (element.attrs.itemscope !== undefined && element.attrs.itemprop === undefined)
      items.push(buildItem(element, [element]));
  });
  return items;
}
