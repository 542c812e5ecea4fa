// The dashboard inserts text only as text nodes and never parses HTML.

export function getElement<ElementType extends HTMLElement = HTMLElement>(id: string): ElementType {
  return document.getElementById(id) as ElementType;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Sets the text only if it differs, which preserves the selection and avoids a repeated ARIA alert. */
export function setText(target: string | HTMLElement, text: string): void {
  const node = typeof target === 'string' ? getElement(target) : target;
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Runs `submit` on form submission, one call at a time. Sets `aria-disabled` on the button, because `disabled` would
 * remove its keyboard focus.
 */
export function addSubmitHandler(formId: string, submit: () => Promise<void>): void {
  const button = getElement(formId).querySelector('button:not([type])')!;
  getElement(formId).addEventListener('submit', (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = 'true';
    void submit().finally(() => {
      button.ariaDisabled = null;
    });
  });
}

export function createButton(label: string, onClick: () => unknown, className = ''): HTMLButtonElement {
  const button = Object.assign(createElement('button', className, label), { type: 'button' });
  button.addEventListener('click', onClick);
  return button;
}

/** Returns `text` with a line break opportunity after each slash. */
export function createUrlNodes(text: string): (Node | string)[] {
  return text.split(/(?<=\/)/).flatMap((segment) => [segment, createElement('wbr', '')]);
}

export function cloneTemplate(id: string): DocumentFragment {
  return document.importNode(getElement<HTMLTemplateElement>(id).content, true);
}

export function getCheckedValue(groupId: string): string {
  return getElement(groupId).querySelector<HTMLInputElement>(':checked')!.value;
}

/** Makes `rows` the children of `list` without moving the rows that stay, which would remove their keyboard focus. */
export function updateChildren(list: HTMLElement, rows: HTMLElement[]): void {
  const currentRows = new Set<Element>(rows);
  for (const child of list.querySelectorAll(':scope > *')) if (!currentRows.has(child)) child.remove();
  for (const [index, row] of rows.entries())
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
}

/** Ignores the auto-repeat of a held Enter key, which would activate each control that receives the focus. */
export function preventEnterRepeat(): void {
  document.addEventListener('keydown', (event) => {
    if (event.repeat && event.key === 'Enter' && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  });
}

export function addCopyHandler(button: HTMLElement, getText: () => string): void {
  const label = button.textContent;
  button.addEventListener('click', () => {
    // Use `execCommand`: `navigator.clipboard` is undefined over plain HTTP, which is common on a private network.
    const writeClipboardData = (event: ClipboardEvent): void => {
      event.clipboardData?.setData('text/plain', getText());
      event.preventDefault();
    };
    document.addEventListener('copy', writeClipboardData);
    button.textContent = document.execCommand('copy') ? 'Copied' : 'Not allowed';
    document.removeEventListener('copy', writeClipboardData);
    setTimeout(() => {
      button.textContent = label;
    }, 1500);
  });
}

/**
 * Returns the index that an arrow key, Home or End selects from `index` among `length` items, or undefined for other
 * keys.
 */
export function getIndexForKey(event: KeyboardEvent, index: number, length: number): number | undefined {
  const nextIndex = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: length - 1 }[event.key];
  if (nextIndex === undefined) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(nextIndex, length - 1));
}
