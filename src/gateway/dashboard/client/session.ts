const keyItemName = 'leafmill-key';
const messageItemName = 'leafmill-sign-out-message';

/** The keys that were created since the page loaded and are not known to be revoked. They are never stored. */
const createdKeys = new Set<string>();

/** Holds the API key in `sessionStorage`, which is cleared when the tab closes. */
export const session = {
  getKey: (): string | null => sessionStorage.getItem(keyItemName),
  signIn: (key: string): void => sessionStorage.setItem(keyItemName, key),

  /** Deletes the key and reloads the page, which removes all account data from the DOM. */
  signOut(message?: string): void {
    sessionStorage.removeItem(keyItemName);
    if (message) sessionStorage.setItem(messageItemName, message);
    location.reload();
  },

  /** Returns the `message` of the last `signOut`, once. */
  popSignOutMessage(): string {
    const message = sessionStorage.getItem(messageItemName) ?? '';
    sessionStorage.removeItem(messageItemName);
    return message;
  },

  addCreatedKey: (key: string): void => void createdKeys.add(key),

  /** Returns the key that the session continues with if its current key is revoked. */
  getReplacementKey: (): string | undefined => [...createdKeys].findLast((key) => key !== session.getKey()),

  /** Forgets the revoked key that starts with `keyPrefix`. The current key is replaced, or else the session ends. */
  discardKey(keyPrefix: string): void {
    for (const key of createdKeys) if (key.startsWith(keyPrefix)) createdKeys.delete(key);
    if (!session.getKey()?.startsWith(keyPrefix)) return;
    const replacementKey = session.getReplacementKey();
    if (replacementKey) session.signIn(replacementKey);
    else session.signOut('Your key was revoked. Sign in with another.');
  },
};
