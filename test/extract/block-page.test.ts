import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sampleText } from '../support/site.ts';
import { buildPageHtml, buildParagraphs, extractBody } from './fixture.ts';

const loginForm =
  '<form><label>Email <input name="e"></label><label>Password <input type="password"></label><button>Go</button></form>';
const captchaWidget = '<div class="g-recaptcha"></div>';

describe('detected as a block page', () => {
  for (const [name, expectedMessage, html] of [
    [
      'a browser check',
      /challenge/,
      '<title>Just a moment...</title><div id="app"></div><script>window._cf_chl_opt = {}</script>',
    ],
    [
      'a CAPTCHA',
      /challenge/,
      buildPageHtml(`<p>Please confirm that you are human.</p>${captchaWidget}`, { title: 'mill.test' }),
    ],
    [
      'a block page',
      /challenge/,
      '<title>Access Denied</title><h1>Access Denied</h1>You lack permission. Reference #18.2d',
    ],
    ['a challenge in Chinese', /challenge/, `<title>提示</title><p>请完成安全验证</p>${captchaWidget}`],
    ['a login form', /login/, buildPageHtml(`<h1>Sign in</h1>${loginForm}<a href="/reset">Forgot your password?</a>`)],
    ['a login form in German', /login/, buildPageHtml(`<h1>Anmelden</h1>${loginForm}`)],
    ['an identifier-first login', /login/, buildPageHtml('<h1>Log in</h1><form><input type="email"></form>')],
    ['a single sign-on link', /login/, buildPageHtml('<h1>Sign in to Mill</h1><a href="/o">Continue with Google</a>')],
    [
      'a single sign-on button',
      /login/,
      buildPageHtml('<button>Continue with GitHub</button>', { title: 'Mill | Sign in' }),
    ],
    [
      'a login-required notice',
      /login/,
      buildPageHtml('<h1>Members</h1><p>You must be logged in to view this page.</p>'),
    ],
  ]) {
    test(name, async () => {
      for (const rendered of [false, true]) {
        const { failure } = await extractBody(html, { rendered });
        assert.equal(failure?.code, 'target_refused');
        assert.match(failure.message, expectedMessage);
        assert.equal(failure.loginWall, expectedMessage.test('login') || undefined);
      }
    });
  }
});

test('a login wall is detected by its URL path', async () => {
  const html = buildPageHtml('<h1>Welcome back</h1><form><input name="username"></form>');
  const { failure } = await extractBody(html, { url: 'https://mill.test/accounts/login/?next=/orders' });
  assert.equal(failure.loginWall, true);
});

describe('not detected as a block page', () => {
  for (const [name, html] of [
    [
      'an article about challenges',
      buildPageHtml(
        `<h1>Just a moment: why sites ask</h1><p>“Verify you are human”, it says, or “Checking your browser”. Look for <code>_cf_chl_opt</code>.</p>${buildParagraphs(2)}`,
        { title: 'Just a moment: why sites ask' },
      ),
    ],
    [
      'a short note about CAPTCHAs',
      buildPageHtml(`<h1>CAPTCHAs are gone</h1><p>You no longer solve the CAPTCHA to order.</p><p>${sampleText}</p>`),
    ],
    [
      'a contact form with a CAPTCHA',
      buildPageHtml(`<h1>Contact</h1><p>Write to the miller.</p><form>${captchaWidget}</form>`),
    ],
    [
      'a contact form whose CAPTCHA has a label',
      buildPageHtml(
        `<h1>Contact</h1><address>1 Mill Lane</address><form><textarea></textarea><label>Please verify you are human</label>${captchaWidget}</form>`,
      ),
    ],
    ['a newsletter form', buildPageHtml('<h1>Newsletter</h1><p>Once a month.</p><form><input type="email"></form>')],
    [
      'a short guide to one way of signing in',
      buildPageHtml('<h1>Sign in with a key</h1><p>Turn it.</p><a href="/p">Sign in with a password</a>'),
    ],
    [
      'an article beside a login form',
      buildPageHtml(`<h1>Rye</h1><p>${sampleText}</p><div><h2>Log in</h2>${loginForm}</div>`),
    ],
    ['a short page with a login form in its header', `<header>${loginForm}</header><h1>Closed today</h1>`],
    [
      'a guide to signing in',
      buildPageHtml(`<h1>How to sign in</h1><p>Sign in to view your orders.</p>${buildParagraphs(2)}`),
    ],
    [
      'a list of links beside a login form',
      buildPageHtml(
        `<h1>Boards</h1><ul>${'<li><a href="/t">A thread about dressing millstones</a>'.repeat(30)}</ul><div>Log in ${loginForm}</div>`,
      ),
    ],
    [
      'a short page with comments for members',
      buildPageHtml('<h1>Closed today</h1><p>The wheel is frozen.</p><p><a href="/in">Log in to view comments</a></p>'),
    ],
  ]) {
    test(name, async () => assert.equal((await extractBody(html)).failure, undefined));
  }
});
