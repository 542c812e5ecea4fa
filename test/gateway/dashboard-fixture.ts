import assert from 'node:assert/strict';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { findChromium } from '../../src/browser/chromium/install.ts';

export const waitForText = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

export async function submitInput(page, selector, text) {
  await page.fill(selector, text);
  await page.keyboard.press('Enter');
}

/** Asserts that the page has no axe-core violation, and that no visible element exceeds the viewport's width. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ['violations'] }));
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    [],
  );
  const clippedElements = await page.$$eval('body *:not(.pane *)', (elements) =>
    elements
      .filter((element) => element.checkVisibility() && element.getBoundingClientRect().right > innerWidth)
      .map((element) => element.outerHTML.slice(0, 100)),
  );
  assert.deepEqual(clippedElements, []);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize().width);
}

/** Launches Chromium, and returns it with functions that open the dashboard, by default the one at `origin`. */
export async function launchDashboardBrowser(origin) {
  const browser = await chromium.launch({ executablePath: await findChromium(process.env.LEAFMILL_CHROMIUM) });

  /** Opens `startUrl` in a new context. Fails the test on a script error, a CSP violation or a request outside `baseUrl`. */
  async function openPage(t, baseUrl = origin, options = {}, startUrl = baseUrl) {
    const context = await browser.newContext({ permissions: ['clipboard-read'], ...options });
    const page = await context.newPage();
    const violations = [];
    page.setDefaultTimeout(90_000);
    page.on('pageerror', (error) => violations.push(error.message));
    page.on('console', (message) => {
      if (/Content Security|Trusted/.test(message.text())) violations.push(message.text());
    });
    page.on('request', (pageRequest) => {
      if (!pageRequest.url().startsWith(baseUrl)) violations.push(pageRequest.url());
    });
    t.after(async () => {
      await context.close();
      assert.deepEqual(violations, []);
    });
    await page.goto(startUrl);
    return page;
  }

  async function signIn(t, user, ...pageArguments) {
    const page = await openPage(t, ...pageArguments);
    await submitInput(page, '#key', user.key);
    await page.waitForSelector('#url');
    return page;
  }

  return { browser, openPage, signIn };
}
