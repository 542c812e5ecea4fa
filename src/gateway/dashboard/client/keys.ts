import type { KeyResponse, NewKeyResponse, UsageResponse } from '../../../accounts/serializers.ts';
import { callApi } from './api.ts';
import { requestConfirmation } from './confirm-dialog.ts';
import {
  addCopyHandler,
  addSubmitHandler,
  cloneTemplate,
  createButton,
  createElement,
  getElement,
  setText,
} from './dom.ts';
import { formatCount, formatDate } from './format.ts';
import { session } from './session.ts';

interface KeyRow {
  element: HTMLElement;
  currentKeyBadge: HTMLElement;
  creationDate: HTMLElement;
  detail: HTMLElement;
}

const isCurrentKey = (id: string): boolean => session.getKey()?.startsWith(id) ?? false;

function getRevocationWarning(id: string): string | undefined {
  if (!isCurrentKey(id)) return undefined;
  return session.getReplacementKey()
    ? 'You are signed in with this key. This tab will continue with the key that you just created.'
    : 'You are signed in with this key, and will be signed out. Make sure that you have a copy of another.';
}

/** Returns a panel that displays a new key until the user dismisses it. */
function createSecretPanel(key: string): HTMLElement {
  const copyButton = Object.assign(createElement('button', '', 'Copy key'), { ariaLive: 'polite' });
  addCopyHandler(copyButton, () => key);
  const dismissButton = createButton('Hide', () => {
    panel.remove();
    getElement('keys-title').focus();
  });
  const panel: HTMLElement = createElement(
    'section',
    'new-key',
    createElement('p', 'small', 'Copy this key now. It is never shown again.'),
    createElement('code', '', key),
    createElement('div', 'actions', copyButton, dismissButton),
  );
  return panel;
}

/** Lists, creates and revokes the account's keys. */
export class KeyListView {
  /** Rows are reused across refreshes, which preserves the keyboard focus and a displayed new key. */
  readonly #rowsByKeyId = new Map<string, KeyRow>();
  readonly #refreshDashboard: () => void;

  constructor(refreshDashboard: () => void) {
    this.#refreshDashboard = refreshDashboard;
    addSubmitHandler('add-key', () => this.#createKey());
    getElement('label').addEventListener('input', () => setText('keys-error', ''));
  }

  showKeys(keys: KeyResponse[], usage: UsageResponse): void {
    for (const { id, label, revoked, created_at: createdAt } of keys) {
      if (revoked) {
        this.#removeKey(id);
        continue;
      }
      const { detail, creationDate, currentKeyBadge } = this.#rowsByKeyId.get(id) ?? this.#addRow(id, label);
      const credits = formatCount(usage.keys.find((key) => key.id === id)?.credits ?? 0, 'credit');
      setText(detail, `${credits} in ${usage.days.length} days`);
      setText(creationDate, ` · ${formatDate(createdAt, 'numeric')}`);
      currentKeyBadge.hidden = !isCurrentKey(id);
    }
  }

  #addRow(id: string, label: string): KeyRow {
    setText('keys-error', '');
    const revokeButton = createButton('Revoke', () => this.#confirmRevocation(id, label));
    revokeButton.ariaLabel = `Revoke ${label || id}`;
    const currentKeyBadge = Object.assign(createElement('span', 'badge', 'This key'), { hidden: true });
    const creationDate = createElement('span', '');
    const detail = createElement('p', 'soft small');
    const content = createElement(
      'div',
      '',
      createElement('p', 'name', currentKeyBadge, label || 'No label'),
      createElement('p', 'soft small', createElement('code', '', `${id}…`), creationDate),
      detail,
    );
    const row = { element: createElement('li', '', content, revokeButton), currentKeyBadge, creationDate, detail };
    getElement('key-list').append(row.element);
    this.#rowsByKeyId.set(id, row);
    return row;
  }

  #removeKey(id: string): void {
    this.#rowsByKeyId.get(id)?.element.remove();
    this.#rowsByKeyId.delete(id);
    session.discardKey(id);
  }

  #confirmRevocation(id: string, label: string): void {
    const isLastKey = this.#rowsByKeyId.size === 1;
    setText('keys-error', isLastKey ? "Cannot revoke the account's last key. Create another key first." : '');
    if (isLastKey) return;
    requestConfirmation({
      title: 'Revoke this key?',
      text: `Requests with ${id}…${label && ` (${label})`} will be rejected. This cannot be undone.`,
      warning: getRevocationWarning(id),
      fields: cloneTemplate('revoke-template'),
      confirmLabel: 'Revoke key',
      isDestructive: true,
      submit: (values) => callApi('DELETE', `account/keys/${id}?cancel_jobs=${values.has('cancel_jobs')}`),
      onSuccess: () => {
        this.#removeKey(id);
        getElement('keys-title').focus();
        this.#refreshDashboard();
      },
    });
  }

  async #createKey(): Promise<void> {
    const labelInput = getElement<HTMLInputElement>('label');
    const label = labelInput.value.trim();
    const result = await callApi<NewKeyResponse>('POST', 'account/keys', { body: { label } });
    setText('keys-error', result.ok ? '' : result.message);
    if (!result.ok) return;
    const { id, key } = result.body;
    labelInput.value = '';
    session.addCreatedKey(key);
    const panel = createSecretPanel(key);
    (this.#rowsByKeyId.get(id) ?? this.#addRow(id, label)).element.append(panel);
    panel.querySelector('button')!.focus();
    this.#refreshDashboard();
  }
}
