import type { FieldSelector, FieldSelectors } from '../../core/options.ts';
import { blockTags, collapseWhitespace, type Node, walkElements } from '../html/tree.ts';
import type { UrlResolver } from '../html/urls.ts';
import { compileSelectors } from '../selectors.ts';

const urlAttributes = new Set(['href', 'src', 'action', 'poster', 'cite']);
const nonTextTags = new Set(['script', 'style', 'template', 'noscript']);

/** Bounds the output of nested fields and properties, whose text can repeat once per level of nested matches. */
export class OutputBudget {
  static readonly maxChars = 50_000_000;
  #remainingChars = OutputBudget.maxChars;

  get isExceeded(): boolean {
    return this.#remainingChars < 0;
  }

  consume(text: string): string {
    this.#remainingChars -= text.length + 16;
    return text;
  }
}

const isHidden = ({ attrs }: Node): boolean =>
  attrs.hidden !== undefined || /(?:^|[;\s])display\s*:\s*none/i.test(attrs.style ?? '');

/** Returns the whitespace-normalized text of `element`, without that of its scripts, styles and hidden descendants. */
export function getElementText(element: Node): string {
  const collectText = (node: Node): string => {
    let text = '';
    for (const child of node.children) {
      if (child.tag === '#text') text += child.text;
      else if (nonTextTags.has(child.tag) || isHidden(child)) continue;
      else text += blockTags.has(child.tag) || child.tag === 'br' ? ` ${collectText(child)} ` : collectText(child);
    }
    return text;
  };
  return collapseWhitespace(collectText(element));
}

/** Evaluates `fields` below `root`. A field without a match is null, or an empty list with `all`. */
export function extractFields(
  root: Node,
  fields: FieldSelectors,
  resolveUrl: UrlResolver,
  budget: OutputBudget,
): Record<string, unknown> {
  const matchers = new Map<string, (node: Node) => boolean>();

  const getValue = (element: Node, { attribute, raw, fields: nestedFields }: FieldSelector): unknown => {
    if (nestedFields) return evaluateFields(element, nestedFields);
    if (!attribute) return budget.consume(getElementText(element));
    const value = element.attrs[attribute]!;
    return budget.consume((urlAttributes.has(attribute) && !raw ? resolveUrl(value) : undefined) ?? value);
  };

  const evaluateField = (scope: Node, field: FieldSelector): unknown => {
    const matchesSelector = matchers.getOrInsertComputed(field.selector, (selector) => compileSelectors([selector]));
    const values: unknown[] = [];
    walkElements(scope, (node) => {
      if (budget.isExceeded || (!field.all && values.length > 0)) return false;
      const hasAttribute = !field.attribute || Object.hasOwn(node.attrs, field.attribute);
      if (hasAttribute && matchesSelector(node)) values.push(getValue(node, field));
      // The content of a template is not part of the page.
      return node.tag !== 'template';
    });
    return field.all ? values : (values[0] ?? null);
  };

  const evaluateFields = (scope: Node, selectors: FieldSelectors): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(selectors).map(([name, field]) => [budget.consume(name), evaluateField(scope, field)]),
    );

  return evaluateFields(root, fields);
}
