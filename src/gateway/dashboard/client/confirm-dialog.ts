import type { ApiResult } from './api.ts';
import { addSubmitHandler, getElement, setText } from './dom.ts';

export interface Confirmation<Body> {
  title: string;
  text: string;
  warning?: string;
  /** Form controls, whose values `submit` receives. */
  fields?: Node;
  confirmLabel: string;
  isDestructive: boolean;
  /** A failure is displayed in the dialog, which stays open. */
  submit(values: FormData): Promise<ApiResult<Body>>;
  /** Runs after the dialog has closed. */
  onSuccess(body: Body): unknown;
}

const dialog = getElement<HTMLDialogElement>('confirm-dialog');
let currentConfirmation: Confirmation<unknown> | undefined;

/** Opens the modal dialog with the focus on its dismiss button, so that a second Enter confirms nothing. */
export function requestConfirmation<Body>(confirmation: Confirmation<Body>): void {
  currentConfirmation = confirmation;
  setText('confirm-title', confirmation.title);
  setText('confirm-text', confirmation.text);
  setText('confirm-warning', confirmation.warning ?? '');
  setText('confirm-error', '');
  setText('confirm-button', confirmation.confirmLabel);
  getElement('confirm-button').className = confirmation.isDestructive ? 'primary danger' : 'primary';
  getElement('confirm-fields').replaceChildren(confirmation.fields ?? '');
  dialog.showModal();
}

export function initializeConfirmDialog(): void {
  getElement('confirm-dismiss').addEventListener('click', () => dialog.close());
  // The dialog may open under the pointer, where the second click of a double click would confirm it.
  getElement('confirm-button').addEventListener('click', (event) => {
    if (event.detail > 1) event.preventDefault();
  });
  addSubmitHandler('confirm-form', async () => {
    const confirmation = currentConfirmation!;
    const result = await confirmation.submit(new FormData(getElement<HTMLFormElement>('confirm-form')));
    if (confirmation === currentConfirmation) {
      setText('confirm-error', result.ok ? '' : result.message);
      if (result.ok) dialog.close();
    }
    if (result.ok) confirmation.onSuccess(result.body);
  });
}
