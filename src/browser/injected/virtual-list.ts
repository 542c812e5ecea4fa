export interface VirtualListCollector {
  /** Runs `scroll`, and returns whether the page removed rows from a list in `container` meanwhile. */
  detectList(container: Element, scroll: () => Promise<unknown>): Promise<boolean>;
  /** Records the rows of the detected list that the previous call did not. */
  collectRows(): void;
  /** Maps the list's element to the HTML of all recorded rows. The map is empty if there are none. */
  getRowsHtml(): Map<Element, string>;
}

/**
 * Collects the rows of a virtualized list, of which only those near the viewport are in the DOM at any time.
 * Serialized into the page: must not reference module scope.
 */
export function createVirtualListCollector(serializeElement: (element: Element) => string): VirtualListCollector {
  const minRowCount = 3;
  const { MutationObserver } = window;
  let scrollContainer: Element | undefined;
  let listElement: Element | undefined;
  /** The child indexes from `scrollContainer` to `listElement`, for pages that replace the element on each scroll. */
  let listPath: number[] = [];
  let previousRowKeys = new Set<string>();
  let rowsHtml = '';

  function getList(): Element | undefined {
    if (listElement?.isConnected) return listElement;
    return listPath.reduce((element, index) => element?.children[index], scrollContainer);
  }

  /** Returns the children with text from top to bottom. Recycled rows are in any order in the DOM. */
  function listRows(list: Element): { element: Element; top: number }[] {
    return [...list.children]
      .filter((element) => element.textContent.trim() && element.checkVisibility({ visibilityProperty: true }))
      .map((element) => ({ element, top: element.getBoundingClientRect().top }))
      .sort((a, b) => a.top - b.top);
  }

  function getRowSpan(rows: { top: number }[]): number {
    return rows.length > 0 ? rows.at(-1)!.top - rows[0]!.top : 0;
  }

  /** Returns the element with the most children among those around the mutations, if at least two lost their text. */
  function findList(container: Element, records: MutationRecord[], previousText: string): Element | undefined {
    const removedTexts = new Set<string>();
    const candidates = new Set<Element>();
    for (const { target, removedNodes, addedNodes, oldValue } of records) {
      const texts = [oldValue, ...Array.from(removedNodes, (node) => node.textContent)].filter((text) => text?.trim());
      for (const text of texts) removedTexts.add(text!);
      for (const node of addedNodes) {
        if (node.nodeType !== 1) continue;
        for (const element of [node as Element, ...(node as Element).querySelectorAll(':has(> :nth-child(3))')]) {
          candidates.add(element);
        }
      }
      if (texts.length === 0) continue;
      let ancestor = target.nodeType === 1 ? (target as Element) : target.parentElement;
      for (let depth = 0; ancestor && depth < 4; depth++, ancestor = ancestor.parentElement) candidates.add(ancestor);
    }
    if (removedTexts.size < 2) return undefined;
    // A list that is rebuilt with more rows, or whose loading message is removed, still has its previous text.
    const currentText = container.textContent;
    const lostTexts = [...removedTexts].slice(0, 200).filter((text) => !currentText.includes(text));
    // An animated counter loses only text that it added during the scroll.
    if (lostTexts.length < 2 || !lostTexts.some((text) => previousText.includes(text))) return undefined;
    return [...candidates]
      .filter((element) => element.childElementCount >= minRowCount && container.contains(element))
      .sort((a, b) => b.childElementCount - a.childElementCount)
      .slice(0, 5)
      .find((element) => {
        const rows = listRows(element);
        const span = getRowSpan(rows);
        const hasUniformRows = new Set(rows.map((row) => row.element.localName)).size === 1;
        const newRows = rows.slice(-200).filter((row) => !previousText.includes(row.element.textContent));
        if (newRows.length < Math.max(2, Math.min(rows.length, 200) / 3)) return false;
        // The rows of a virtualized list cover the viewport, but not the whole scrollable height.
        return hasUniformRows && span >= container.clientHeight / 3 && span < container.scrollHeight * 0.7;
      });
  }

  return {
    async detectList(container, scroll) {
      const records: MutationRecord[] = [];
      const observer = new MutationObserver((newRecords) => {
        for (const record of newRecords) records.push(record);
      });
      observer.observe(container, { subtree: true, childList: true, characterDataOldValue: true });
      const previousText = container.textContent;
      await scroll();
      const list = findList(container, [...records, ...observer.takeRecords()], previousText);
      observer.disconnect();
      if (!list) return false;
      scrollContainer = container;
      listElement = list;
      listPath = [];
      for (let element = list; element !== container; element = element.parentElement!) {
        listPath.unshift([...element.parentElement!.children].indexOf(element));
      }
      return true;
    },
    collectRows() {
      const list = getList();
      const rows = list ? listRows(list) : [];
      if (rows.length === 0) return;
      const rowKeys = new Set<string>();
      for (const { element } of rows) {
        let key = element.textContent;
        while (rowKeys.has(key)) key += '\0';
        rowKeys.add(key);
        if (!previousRowKeys.has(key)) rowsHtml += serializeElement(element);
      }
      previousRowKeys = rowKeys;
    },
    getRowsHtml() {
      const list = rowsHtml ? getList() : undefined;
      return new Map(list ? [[list, rowsHtml]] : []);
    },
  };
}
