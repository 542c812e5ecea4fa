import type { PageResponse } from '../../openapi/reader-responses.ts';
import type { ApiError } from './api.ts';
import { addCopyHandler, cloneTemplate, createElement, getElement, getIndexForKey, setText } from './dom.ts';
import { formatCount, formatRenderReason } from './format.ts';
import { renderPreview } from './preview.ts';

/** The layout of much longer text blocks the main thread. */
const maxDisplayedChars = 200_000;

export function createStatsLine(badge: HTMLElement, ...stats: string[]): HTMLElement {
  return createElement('p', 'stats', badge, ...stats.map((text) => createElement('span', '', text)));
}

/** Returns a line with the code and the message of an error or a warning. */
export function createProblemLine({ code, message }: ApiError, color: 'red' | 'amber'): HTMLElement {
  return createElement('p', 'problem small', createElement('span', `badge ${color}`, code), ' ', message);
}

/** Returns the page's title, cost, render decision and warnings. `fileName` is set for an upload. */
export function createPageSummary(page: PageResponse, extraStats: string[] = [], fileName?: string): HTMLElement[] {
  const { title, final_url: finalUrl, rendered, credits, total_chars: totalChars, warnings } = page;
  const staticLabel = fileName ? 'File' : 'Static';
  const badge = createElement('span', rendered ? 'badge amber' : 'badge', rendered ? 'Rendered' : staticLabel);
  return [
    createElement('p', 'title', createElement('bdi', '', title || fileName || finalUrl)),
    createStatsLine(badge, formatCount(credits, 'credit'), ...extraStats, formatCount(totalChars, 'character')),
    createElement('p', 'soft', fileName ?? formatRenderReason(page)),
    ...warnings.map((warning) => createProblemLine(warning, 'amber')),
  ];
}

/** Displays a page as Markdown, as a preview or as JSON. */
export class PageViewer {
  readonly #idPrefix: string;
  readonly #tabs: HTMLElement[];
  #page: PageResponse | undefined;

  /** Fills the element `${idPrefix}output`. The ids of its descendants get the same prefix. */
  constructor(idPrefix: string) {
    this.#idPrefix = idPrefix;
    const content = cloneTemplate('viewer-template');
    for (const element of content.querySelectorAll('[id]')) element.id = idPrefix + element.id;
    this.#tabs = [...content.querySelectorAll<HTMLElement>('[role=tab]')];
    this.#getPart('output').append(content);
    for (const [index, tab] of this.#tabs.entries()) {
      const pane = this.#getPart(tab.dataset['pane']!);
      tab.id = `${pane.id}-tab`;
      tab.setAttribute('aria-controls', pane.id);
      pane.setAttribute('aria-labelledby', tab.id);
      tab.addEventListener('click', () => this.#selectTab(tab));
      tab.addEventListener('keydown', (event) => {
        const nextTab = this.#tabs[getIndexForKey(event, index, this.#tabs.length) ?? index]!;
        this.#selectTab(nextTab);
        nextTab.focus();
      });
    }
    this.#selectTab(this.#tabs[0]!);
    addCopyHandler(this.#getPart('copy-result'), () =>
      this.#getPart('json').hidden ? this.#page!.content : JSON.stringify(this.#page, null, 2),
    );
  }

  showPage(page: PageResponse): void {
    this.#page = page;
    const content = page.content.slice(0, maxDisplayedChars);
    const json = JSON.stringify({ ...page, content }, null, 2);
    setText(this.#getPart('markdown'), content);
    setText(this.#getPart('json'), json.slice(0, 2 * maxDisplayedChars));
    this.#getPart('preview').replaceChildren(renderPreview(content, page.final_url));
    this.#getPart('truncation-notice').hidden = content === page.content && json.length <= 2 * maxDisplayedChars;
    this.#getPart('output').hidden = false;
    for (const pane of this.#getPart('output').querySelectorAll('.pane')) pane.scrollTo(0, 0);
  }

  #getPart(name: string): HTMLElement {
    return getElement(this.#idPrefix + name);
  }

  #selectTab(selectedTab: HTMLElement): void {
    for (const tab of this.#tabs) {
      Object.assign(tab, { ariaSelected: String(tab === selectedTab), tabIndex: tab === selectedTab ? 0 : -1 });
      this.#getPart(tab.dataset['pane']!).hidden = tab !== selectedTab;
    }
  }
}
