import type { AccountResponse, UsageResponse } from '../../../accounts/serializers.ts';
import { getElement, createElement, setText, getIndexForKey } from './dom.ts';
import { formatBytes, formatCount, formatDate, formatNumber } from './format.ts';

const chart = getElement('chart');
let days: UsageResponse['days'] = [];
/** Undefined until the user selects a day; the chart then highlights today. */
let selectedDayIndex: number | undefined;

export function showAccount({ account, credits, held, spent, running, concurrency, quotas }: AccountResponse): void {
  setText('account-name', account);
  setText('credits', credits === null ? 'Unlimited' : formatNumber(credits));
  const unit = credits === 1 ? 'credit' : 'credits';
  setText('credits-unit', credits === null ? '' : unit);
  setText('spent', `${formatNumber(spent)} spent${held > 0 ? ` · ${formatNumber(held)} held` : ''}`);
  setText('running', formatNumber(running));
  setText('limit', `of ${formatNumber(concurrency)} in use`);
  Object.assign(getElement('slots'), { max: concurrency, value: running });
  for (const name of ['storage', 'queue', 'renders'] as const) {
    const { used_bytes: usedBytes, limit_bytes: limitBytes } = quotas[name];
    setText(`${name}-usage`, `${formatBytes(usedBytes)} of ${formatBytes(limitBytes)}`);
    const usedFraction = limitBytes > 0 ? usedBytes / limitBytes : 1;
    Object.assign(getElement(`${name}-quota`), { value: usedFraction, className: usedFraction > 0.9 ? 'full' : '' });
  }
}

export function showUsage(usage: UsageResponse): void {
  days = usage.days;
  const sumField = (field: 'credits' | 'pages'): number => days.reduce((sum, day) => sum + day[field], 0);
  setText('usage-credits', formatNumber(sumField('credits')));
  setText(
    'usage-pages',
    `${sumField('credits') === 1 ? 'credit' : 'credits'} for ${formatCount(sumField('pages'), 'page')}`,
  );
  setText('first-day', formatDate(days[0]!.date));
  const maxDailyCredits = Math.max(...days.map(({ credits }) => credits));
  chart.replaceChildren(
    ...days.map(({ credits }, index) => {
      const bar = createElement('span', '');
      bar.style.setProperty('--height', credits > 0 ? `max(2px, ${(100 * credits) / maxDailyCredits}%)` : '0');
      bar.addEventListener('pointerenter', () => selectDay(index));
      return bar;
    }),
  );
  selectDay(selectedDayIndex);
}

function selectDay(index: number | undefined): void {
  selectedDayIndex = index;
  const dayIndex = index ?? days.length - 1;
  if (!days[dayIndex]) return;
  const { date, credits, pages } = days[dayIndex];
  const text = `${formatDate(date)}: ${formatCount(credits, 'credit')} for ${formatCount(pages, 'page')}`;
  setText('day', text);
  Object.assign(chart, { ariaValueMax: days.length - 1, ariaValueNow: dayIndex, ariaValueText: text });
  for (const [barIndex, bar] of [...chart.children].entries()) bar.classList.toggle('selected', barIndex === dayIndex);
}

export function initializeChart(): void {
  chart.addEventListener('keydown', (event) =>
    selectDay(getIndexForKey(event, selectedDayIndex ?? days.length - 1, days.length) ?? selectedDayIndex),
  );
  chart.addEventListener('mouseleave', () => selectDay(undefined));
}
