import { unescape } from 'node:querystring';

/** Matches a name after `normalizeName`. */
const logoutName =
  /^(?:do|user|account|customer|member)?(?:(?:log|sign)(?:me)?(?:out|off)(?:now|user|all|everywhere)?|endsession|abmelden|ausloggen|(?:se)?deconne(?:xion|cter)|cerrar(?:la)?sesion|desconectar|salir|sair|esci|disconnetti|uitloggen|afmelden|loggaut|loggut|logud|wyloguj(?:sie)?|выити|выход|退出(?:登录)?|登出|注销|ロクアウト|로그아웃)$/u;
/** Request headers that do not identify a session. */
const anonymousHeader = /^(?:accept(?:-.*)?|user-agent|referer|cache-control|dnt)$/i;

/** Returns the letters of `name` in lowercase, without diacritics. */
function normalizeName(name: string): string {
  return name.toLowerCase().normalize('NFD').replace(/\P{L}/gu, '').normalize('NFC');
}

/** Returns true if `headers` may identify a session, which a request to a logout URL would end. */
export function hasSessionHeaders(headers: Record<string, string>): boolean {
  return Object.keys(headers).some((name) => !anonymousHeader.test(name));
}

/** Returns true if the link's whole `text`, a path segment, or a query name or value is a term for logging out. */
export function isLogoutLink({ pathname, search, hash }: URL, text = ''): boolean {
  const urlParts = unescape(pathname + search + (/^#[/!]/.test(hash) ? hash : '')).split(/[/?&=;:.#]/);
  // A label can end with the user or the site, as in "Log out (ada)" and "Sign out of Acme".
  return [...urlParts, text.split(/[([,:]| (?:of|from|as) /i, 1)[0]!, text].some((name) =>
    logoutName.test(normalizeName(name)),
  );
}
