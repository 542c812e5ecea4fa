import type { DocumentIndex } from './document-index.ts';
import {
  hidingPattern,
  listClassSelectors,
  matchesRule,
  parseStylesheet,
  type StyleRule,
  type Stylesheet,
} from './stylesheet.ts';
import { computeClassTraits, computeStyleTraits, Trait } from './traits.ts';
import { getClassAttribute, getRawText, getStyle, type Node } from './tree.ts';

interface ClassStyle {
  traits: number;
  /** The rules whose subject has one of the classes. */
  rules: StyleRule[];
}

const noRules: StyleRule[] = [];
/** Longer inline scripts are bundles or data, which mention most names. */
const maxScriptChars = 10_000;

/** Sets the traits of a page's elements from their classes, their inline style and the page's `<style>` elements. */
export class StyleResolver {
  readonly #stylesheet: Stylesheet;
  readonly #scripts: Node[];
  readonly #isRendered: boolean;
  readonly #hasLinkedStylesheet: boolean;
  readonly #hasIdRules: boolean;
  /** Whether the page loads a script, which may change any class. */
  readonly hasScriptFile: boolean;
  readonly #classStyles = new Map<string, ClassStyle>();
  readonly #classSelectors = new Map<string, string[]>();
  #scriptWords: Set<string> | undefined;

  constructor({ styles, scripts, links }: DocumentIndex, isRendered: boolean) {
    this.#stylesheet = parseStylesheet(styles);
    this.#scripts = scripts;
    this.#isRendered = isRendered;
    this.hasScriptFile = scripts.some(({ attrs }) => attrs.src);
    this.#hasLinkedStylesheet = links.some(({ attrs }) => attrs.rel === 'stylesheet');
    this.#hasIdRules = this.#stylesheet.rulesByName.keys().some((name) => name[0] === '#');
  }

  /** Sets `node.traits`. Returns true if a class or a stylesheet rule hides `node`. */
  resolveStyle(node: Node): boolean {
    const className = node.attrs.class;
    const style = getStyle(node);
    let rules = noRules;
    if (className) {
      const classStyle = this.#classStyles.get(className) ?? this.#addClassStyle(className);
      node.traits = classStyle.traits;
      rules = classStyle.rules;
    }
    if (style) node.traits |= computeStyleTraits(style);
    const id = this.#hasIdRules ? node.attrs.id : undefined;
    const idRules = id ? this.#stylesheet.rulesByName.get(`#${id}`) : undefined;
    if (idRules) rules = rules.concat(idRules);
    // A render has marked each element whose computed `display` is `none`.
    let isHidden = (node.traits & Trait.hiddenUtility) !== 0 && this.#hasLinkedStylesheet && !this.#isRendered;
    for (const rule of rules) {
      if (!matchesRule(node, rule, this.#getClassSelectors)) continue;
      node.traits |= computeStyleTraits(rule.declarations);
      if (node.tag === 'ol') node.addAttributes({ style: `${node.attrs.style ?? ''};${rule.declarations}` });
      isHidden ||= this.#isHiddenByRule(node, rule);
    }
    return isHidden && !(style && /display|visibility/.test(style));
  }

  readonly #getClassSelectors = (className: string): string[] =>
    this.#classSelectors.getOrInsertComputed(className, listClassSelectors);

  #addClassStyle(className: string): ClassStyle {
    const { rulesByName } = this.#stylesheet;
    const classStyle = { traits: computeClassTraits(className), rules: noRules };
    for (const name of rulesByName.size > 0 ? listClassSelectors(className) : []) {
      const rules = rulesByName.get(name);
      if (rules && classStyle.rules.length < 16) classStyle.rules = classStyle.rules.concat(rules);
    }
    this.#classStyles.set(className, classStyle);
    return classStyle;
  }

  /** Returns true if `rule` hides `node`, and no other rule or inline script can display it. */
  #isHiddenByRule(node: Node, { declarations, compounds }: StyleRule): boolean {
    const hiding = hidingPattern.exec(declarations);
    if (!hiding) return false;
    const isImportant = hiding[1] !== undefined;
    const { displayedNames, hoverNames } = this.#stylesheet;
    const names = [`#${node.attrs.id}`, ...this.#getClassSelectors(getClassAttribute(node))];
    if (node.tag === 'span' && names.some((name) => hoverNames.has(name))) node.traits |= Trait.tooltip;
    if (this.#isRendered || names.some((name) => (isImportant ? displayedNames.get(name) : displayedNames.has(name))))
      return false;
    // Pages use `visibility` to reserve the space of content that a script fades in.
    if (this.hasScriptFile && !/display\s*:\s*none/i.test(declarations)) return false;
    if (isImportant || node.traits & Trait.hiddenUtility) return true;
    // A rule such as `.no-js .gallery` applies only until a script changes the class of the root element.
    if (compounds.slice(1).some((compound) => /js\b|load/.test(compound.names.join(' ')))) return false;
    this.#scriptWords ??= new Set(
      this.#scripts.flatMap((script) => {
        const source = getRawText(script);
        return (
          (source.length < maxScriptChars && !script.attrs.type?.includes('json') && source.match(/[\w-]+/g)) || []
        );
      }),
    );
    return !names.some((name) => this.#scriptWords?.has(name.slice(1)));
  }
}
