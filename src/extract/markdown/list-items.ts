import { getClassAttribute, getRole, type Node } from '../html/tree.ts';
import { formatCounter } from '../office/number-formats.ts';

/** Returns the children of `list`, flattening wrapper elements and skipping blank text. */
export function getListItems(list: Node): Node[] {
  const isItemWrapper = (node: Node): boolean =>
    !/^(?:li|ul|ol|a)$/.test(node.tag) && node.children.some(({ tag }) => tag === 'li');
  return list.children.flatMap((child) => {
    if (isItemWrapper(child)) return getListItems(child);
    return child.tag === '#text' && child.size === 0 ? [] : child;
  });
}

/** Returns the state of the checkbox before the first text of `item`, or undefined if it has none. */
export function getCheckboxState(item: Node): boolean | undefined {
  for (const child of item.children) {
    if (child.tag === 'input') return child.attrs.checked !== undefined;
    if (getRole(child) === 'checkbox') return child.attrs['aria-checked'] === 'true';
    if (child.tag === 'ul' || child.tag === 'ol') break;
    const state = getCheckboxState(child);
    if (state !== undefined) return state;
    if (child.size > 0) break;
  }
  const state = item.tag === 'li' ? (item.attrs['aria-checked'] ?? item.attrs['data-checked']) : undefined;
  return state === undefined ? undefined : state === 'true';
}

/** Returns `a`, `A`, `i` or `I` if the ordered `list` is numbered with letters or Roman numerals. */
export function getCounterType(list: Node): string | undefined {
  const [, letterCase, system] =
    /(lower|upper)-?(alpha|latin|roman)/.exec(`${list.attrs.style} ${getClassAttribute(list)}`) ?? [];
  if (!system) return /^[ai]$/i.exec(list.attrs.type ?? '')?.[0];
  const type = system === 'roman' ? 'i' : 'a';
  return letterCase === 'upper' ? type.toUpperCase() : type;
}

/** Formats `itemNumber` as a browser does for a list whose `type` is `counterType`. */
export function formatListCounter(itemNumber: number, counterType: string): string {
  // After `z`, a browser continues with `aa` and `ab`, where a word processor continues with `aa` and `bb`.
  if (itemNumber <= 26 || counterType.toLowerCase() !== 'a') return formatCounter(itemNumber, counterType);
  return (
    formatListCounter(Math.floor((itemNumber - 1) / 26), counterType) +
    formatCounter(((itemNumber - 1) % 26) + 1, counterType)
  );
}
