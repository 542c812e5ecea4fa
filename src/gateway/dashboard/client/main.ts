import { callApi } from './api.ts';
import { Dashboard } from './dashboard.ts';
import { addSubmitHandler, getElement, preventEnterRepeat, setText } from './dom.ts';
import { session } from './session.ts';

function showDashboard(): void {
  getElement('sign-in-view').remove();
  getElement('sign-out').addEventListener('click', () => session.signOut());
  getElement('sign-out').hidden = false;
  new Dashboard().start();
}

function showSignInForm(): void {
  const input = getElement<HTMLInputElement>('key');
  getElement('loading').hidden = true;
  getElement('sign-in-view').hidden = false;
  setText('sign-in-error', session.popSignOutMessage());
  input.focus();
  addSubmitHandler('sign-in', async () => {
    const key = input.value.trim();
    if (!/^[!-~]+$/.test(key)) {
      return setText('sign-in-error', 'A key starts with lm_ and has only letters and digits.');
    }
    const result = await callApi('GET', 'account', { key, timeoutMs: 30_000 });
    if (!result.ok) return setText('sign-in-error', result.message);
    session.signIn(key);
    showDashboard();
  });
}

preventEnterRepeat();
if (session.getKey()) showDashboard();
else showSignInForm();
