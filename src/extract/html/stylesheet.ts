import { findClosest, getClassAttribute, getRawText, type Node } from './tree.ts';

/** A tag name, which may be empty, with the `.class` and `#id` selectors that follow it. */
interface CompoundSelector {
  tag: string;
  names: string[];
}

export interface StyleRule {
  /** The subject first, then its ancestors. A child combinator is matched as a descendant combinator. */
  compounds: CompoundSelector[];
  declarations: string;
}

export interface Stylesheet {
  /** The unconditional rules that affect the content, by the last `.class` or `#id` of their subject. */
  rulesByName: Map<string, StyleRule[]>;
  /** The last `.class` or `#id` of each subject that any rule displays, with true if the declaration is `!important`. */
  displayedNames: Map<string, boolean>;
  /** The subset of `displayedNames` that `:hover` displays. */
  hoverNames: Set<string>;
}

export const hidingPattern = /(?:^|[\s;])(?:display\s*:\s*none|visibility\s*:\s*hidden)(\s*!important)?/i;
const displayingPattern = /(?:^|[\s;])(?:display\s*:\s*(?!none)|visibility\s*:\s*(?!hidden))[a-z-]+(\s*!important)?/;
const presentationPattern =
  /line-through|white-space\s*:\s*(?:pre|break)|:\s*super|(?:lower|upper)-(?:alpha|latin|roman)/;
const simpleSelectorPattern = /^[a-z\d]*(?:[.#][\w-]+)*$/;
const namePattern = /[.#](?:[\w-]|\\.)+/g;
/** Bounds the matching time per element. */
const maxRulesPerName = 8;
const maxCompounds = 3;

/** Indexes the rules of the `<style>` elements. Rules with other than tag, class and id selectors are not applied. */
export function parseStylesheet(styles: Node[]): Stylesheet {
  const stylesheet: Stylesheet = { rulesByName: new Map(), displayedNames: new Map(), hoverNames: new Set() };
  const displayingRules: [selectors: string, isImportant: boolean][] = [];
  let hasHidingRule = false;
  for (const style of styles) {
    const isConditional = !/^(?:all|screen|)$/.test(style.attrs.media ?? '') || style.parent?.tag === 'noscript';
    visitRules(getRawText(style), (selectors, declarations, isNested) => {
      const displaying = displayingPattern.exec(declarations);
      if (displaying) displayingRules.push([selectors, displaying[1] !== undefined]);
      if (isConditional || isNested) return;
      const isHiding = hidingPattern.test(declarations);
      if (isHiding || presentationPattern.test(declarations)) addRule(stylesheet, selectors, declarations);
      hasHidingRule ||= isHiding;
    });
  }
  for (const [selectors, isImportant] of hasHidingRule ? displayingRules : []) {
    for (const selector of selectors.split(',')) {
      const subject =
        selector
          .trimEnd()
          .split(/[\s>+~]/)
          .at(-1) ?? '';
      const name = subject
        .replace(/:not\([^()]*\)/g, '')
        .match(namePattern)
        ?.at(-1)
        ?.replaceAll('\\', '');
      if (!name || /:(?:before|after)/.test(subject)) continue;
      if (!stylesheet.displayedNames.get(name)) stylesheet.displayedNames.set(name, isImportant);
      if (selector.includes(':hover')) stylesheet.hoverNames.add(name);
    }
  }
  return stylesheet;
}

/** Calls `visitor` for each innermost block. `isNested` is true in a rule or a conditional at-rule, such as `@media`. */
function visitRules(
  source: string,
  visitor: (selectors: string, declarations: string, isNested: boolean) => void,
): void {
  const css = source.includes('/*') ? source.replace(/\/\*.*?(?:\*\/|$)/gs, '') : source;
  const conditionalDepths = [0];
  let offset = 0;
  let openIndex = css.indexOf('{');
  let closeIndex = css.indexOf('}');
  while (openIndex >= 0 && closeIndex >= 0) {
    if (closeIndex < openIndex) {
      if (conditionalDepths.length > 1) conditionalDepths.pop();
    } else {
      const prelude = css.slice(offset, openIndex);
      const blockStart = openIndex + 1;
      const depth = conditionalDepths.at(-1) ?? 0;
      openIndex = css.indexOf('{', blockStart);
      if (openIndex >= 0 && openIndex < closeIndex) {
        conditionalDepths.push(prelude.includes('@layer') ? depth : depth + 1);
        offset = blockStart;
        continue;
      }
      visitor(prelude, css.slice(blockStart, closeIndex), depth > 0);
    }
    offset = closeIndex + 1;
    closeIndex = css.indexOf('}', offset);
  }
}

function addRule({ rulesByName }: Stylesheet, selectors: string, declarations: string): void {
  // A comma in parentheses or brackets does not separate selectors.
  for (const selector of selectors
    .slice(selectors.lastIndexOf(';') + 1)
    .replace(/[([][^()[\]]*[)\]]/g, '()')
    .split(',')) {
    const parts = selector.trim().split(/[\s>]+/);
    if (parts.length > maxCompounds || !parts.every((part) => simpleSelectorPattern.test(part))) continue;
    const compounds = parts
      .reverse()
      .map((part) => ({ tag: part.split(/[.#]/)[0] ?? '', names: part.match(namePattern) ?? [] }));
    const name = compounds[0]?.names.at(-1);
    const rules = name === undefined ? undefined : rulesByName.getOrInsert(name, []);
    if (rules && rules.length < maxRulesPerName) rules.push({ compounds, declarations: declarations.slice(0, 1000) });
  }
}

/** Returns the `.class` selectors that match `className`, up to 50. */
export function listClassSelectors(className: string): string[] {
  return className.split(/\s+/, 50).map((name) => `.${name}`);
}

export function matchesRule(
  node: Node,
  { compounds }: StyleRule,
  getSelectors: (className: string) => string[],
): boolean {
  let candidate: Node | undefined = node;
  return compounds.every(({ tag, names }, index) => {
    const matchesCompound = (element: Node): boolean =>
      (!tag || element.tag === tag) &&
      names.every((name) =>
        name[0] === '#' ? element.attrs.id === name.slice(1) : getSelectors(getClassAttribute(element)).includes(name),
      );
    if (index === 0) return matchesCompound(node);
    candidate = findClosest(candidate?.parent, matchesCompound);
    return candidate !== undefined;
  });
}
