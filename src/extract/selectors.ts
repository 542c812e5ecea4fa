import type { Options } from 'css-select';
import { isElement, type Node, getRawText } from './html/tree.ts';
import { loadModule } from './load-module.ts';

const selectOptions: Options<Node, Node> = {
  relativeSelector: false,
  adapter: {
    isTag: (node): node is Node => isElement(node) && node.tag !== '#root',
    getAttributeValue: (element, name) => (Object.hasOwn(element.attrs, name) ? element.attrs[name] : undefined),
    hasAttrib: (element, name) => Object.hasOwn(element.attrs, name),
    getChildren: (node) => node.children,
    getName: (element) => element.tag,
    getParent: (node) => node.parent ?? null,
    getSiblings: (node) => node.parent?.children ?? [node],
    getText: getRawText,
    removeSubsets: (nodes) => nodes,
  },
};

/** Returns an error message if `selector` is not a valid CSS selector, and otherwise undefined. */
export function validateSelector(selector: string): string | undefined {
  if (!selector.trim()) return 'The CSS selector is empty.';
  try {
    compileSelectors([selector]);
    return undefined;
  } catch (error) {
    return `${JSON.stringify(selector)} is not a valid CSS selector: ${(error as Error).message.trim()}`;
  }
}

/** Compiles `selectors` into a predicate that matches any of them. Validate each with `validateSelector` first. */
export function compileSelectors(selectors: string[]): (node: Node) => boolean {
  return loadModule('css-select').compile(selectors.join(','), selectOptions);
}
