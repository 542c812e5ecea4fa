/**
 * Returns whether a CSS rule that Lightpanda ignores may show or hide text. It ignores `@import`, `@supports`, `@container`,
 * `@scope`, nested rules, shadow trees' styles, and media queries other than a minimum or maximum size.
 * Serialized into the page: must not reference module scope.
 */
export function hasIgnoredDisplayRule(): boolean {
  /** Evaluates a query such as `(width >= 48rem)`. Returns undefined for any other syntax. */
  function matchWidthRange(prelude: string): boolean | undefined {
    const [, operator, size, unit] = /\(\s*width\s*([<>])=?\s*([\d.]+)(px|r?em)\s*\)/.exec(prelude) ?? [];
    return operator ? (operator === '>') === innerWidth > Number(size) * (unit === 'px' ? 1 : 16) : undefined;
  }

  /** `inactive`: Chromium does not apply the block either. */
  function classifyAtRule(prelude: string): 'supported' | 'ignored' | 'inactive' {
    if (prelude.startsWith('@layer')) return 'supported';
    if (/^@(container|scope|supports(?! not))/.test(prelude)) return 'ignored';
    if (!prelude.startsWith('@media')) return 'inactive';
    const query = prelude.slice('@media'.length);
    if (matchMedia(query).matches) return 'supported';
    const isNegated = /^\s*not\b/.test(query);
    const condition = query.replace(/^\s*not\s+(all\s+and)?/, '');
    const isMouseQuery = /hover:\s*hover|pointer:\s*fine|\(hover\)/.test(condition);
    const isMatch = matchWidthRange(condition) ?? (isMouseQuery || matchMedia(condition).matches);
    return isMatch === isNegated ? 'inactive' : 'ignored';
  }

  function wouldChangeVisibility(root: ParentNode, selector: string, isHiding: boolean): boolean {
    try {
      return [...root.querySelectorAll(selector)].some(
        (element) =>
          element.checkVisibility() === isHiding &&
          element.parentElement?.checkVisibility() !== false &&
          element.textContent.trim(),
      );
    } catch {
      // The selector is invalid, or selects a pseudo-element.
      return false;
    }
  }

  /** `isMisapplied`: Lightpanda applies `css` although its `media` attribute does not match, so the effect is inverted. */
  function checkCss(root: ParentNode, css: string, isMisapplied: boolean): boolean {
    if (/@import(?![^;]{0,200}font)/i.test(css)) return true;
    if (!css.includes('display')) return false;
    const blocks = [{ selector: '', isIgnored: root !== document || isMisapplied, isInactive: false }];
    for (const [, text, delimiter] of css.replace(/\/\*[^]*?(\*\/|$)/g, '').matchAll(/([^{};]*)([{};]|$)/g)) {
      const { selector, isIgnored, isInactive } = blocks.at(-1)!;
      const statement = text!.trim();
      if (delimiter === '{' && statement.startsWith('@')) {
        const support = classifyAtRule(statement);
        blocks.push({
          selector,
          isIgnored: isIgnored || selector !== '' || support === 'ignored',
          isInactive: isInactive || support === 'inactive',
        });
      } else if (delimiter === '{') {
        const nestedSelector = (statement.includes('&') ? statement : `& ${statement}`)
          .split('&')
          .join(`:is(${selector})`);
        blocks.push({
          selector: selector ? nestedSelector : statement,
          isIgnored: isIgnored || selector !== '',
          isInactive,
        });
      } else {
        const display = isIgnored && !isInactive ? /^display\s*:\s*(\w+)/.exec(statement)?.[1] : undefined;
        if (display && wouldChangeVisibility(root, selector, (display === 'none') !== isMisapplied)) return true;
        if (delimiter === '}' && blocks.length > 1) blocks.pop();
      }
    }
    return false;
  }

  /** Lightpanda's CSSOM has the source of at-rules, but drops nested rules. */
  function getSheetText(sheet: CSSStyleSheet, includeStyleRules: boolean): string {
    const rules = [...sheet.cssRules].filter((rule) => includeStyleRules || !(rule instanceof CSSStyleRule));
    return rules.map(({ cssText }) => cssText).join('');
  }

  function checkStyleElement(root: ParentNode, element: Element): boolean {
    const isInactive = !matchMedia(element.getAttribute('media') || 'all').matches;
    if (isInactive && root !== document) return false;
    if (element.localName === 'style') return checkCss(root, element.textContent, isInactive);
    const sheet = [...document.styleSheets].find(({ href }) => href === (element as HTMLLinkElement).href);
    // Lightpanda skips some links, such as `rel="preload stylesheet"`.
    return sheet ? checkCss(root, getSheetText(sheet, isInactive || root !== document), isInactive) : !isInactive;
  }

  function checkRoot(root: Document | ShadowRoot): boolean {
    const selector = 'style, link[href][rel~=stylesheet i]:not([rel~=alternate i], [disabled])';
    return (
      [...root.querySelectorAll(selector)].some((element) => checkStyleElement(root, element)) ||
      [...root.adoptedStyleSheets].some((sheet) => checkCss(root, getSheetText(sheet, root !== document), false)) ||
      [...root.querySelectorAll('*')].some(({ shadowRoot }) => shadowRoot && checkRoot(shadowRoot))
    );
  }

  return checkRoot(document);
}
