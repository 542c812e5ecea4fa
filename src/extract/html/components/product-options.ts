import type { DocumentIndex } from '../document-index.ts';
import { createTextNode, findClosest, getNormalizedText, getRawText, Node, walkElements } from '../tree.ts';

const optionNamePattern = /size|colou?r|variant|variation|attribute|product|material|flavou?r|finish/i;
const controlNamePattern =
  /sort|order|lang|locale|countr|region|state|province|currenc|qty|quantity|archive|categor|page|limit|search|filter|rating|review|font|theme|scheme|ship/i;
const maxOptions = 100;
const isProductPageCache = new WeakMap<DocumentIndex, boolean>();

/** Converts `select` to a comma-separated list of its options if they are a product's variants. */
export function convertProductOptions(select: Node, documentIndex: DocumentIndex): void {
  const { name, id, class: className, 'aria-label': label } = select.attrs;
  if (controlNamePattern.test(`${name} ${id} ${label}`)) return;
  const options: Node[] = [];
  walkElements(select, (node) => {
    const text = node.tag === 'option' ? getNormalizedText(node) : '';
    const isPrompt = node.attrs.value === '' || /^(?:(?:please )?(?:choose|select)\b|--)/i.test(text);
    if (text && !isPrompt) options.push(node);
  });
  if (options.length === 0 || options.length > maxOptions) return;
  if (options.some(({ attrs }) => /^(?:https?:|\/)/.test(attrs.value ?? ''))) return;
  const form = findClosest(select, ({ tag }) => tag === 'form');
  const isVariantSelector =
    optionNamePattern.test(`${name} ${id} ${className} ${label}`) ||
    ['action', 'class', 'id'].some((key) => /cart|basket|product/i.test(form?.attrs[key]?.slice(0, 500) ?? '')) ||
    options.some((option) => /\p{Sc} ?\d|\d ?\p{Sc}/u.test(getRawText(option))) ||
    isProductPageCache.getOrInsertComputed(documentIndex, isProductPage);
  if (!isVariantSelector) return;
  select.tag = 'span';
  select.setChildren([
    ...options.flatMap((option, index) => {
      const element = new Node(option.attrs.disabled === undefined ? 'span' : 'del');
      element.append(createTextNode(getNormalizedText(option)));
      return [createTextNode(index === 0 ? ' ' : ', '), element];
    }),
    createTextNode(' '),
  ]);
}

function isProductPage({ metas, scripts }: DocumentIndex): boolean {
  return (
    metas.some(({ attrs }) => attrs.property === 'og:type' && attrs.content?.includes('product')) ||
    scripts.some(
      (script) =>
        script.attrs.type === 'application/ld+json' && /"@type":\s*"Product(?:Group)?"/.test(getRawText(script)),
    )
  );
}
