import { createApp, h, onMounted, ref } from 'vue';

const renderRow = (tag, cells) =>
  h(
    'tr',
    cells.map((cell) => h(tag, cell)),
  );

const Report = ({ report }) =>
  h('article', [
    h('h1', report.title),
    h('p', report.lead),
    h('img', { src: '/wheel.svg', alt: 'The water wheel', width: 320, height: 200 }),
    report.sections.map(({ heading, paragraphs }) =>
      h('section', [h('h2', heading), paragraphs.map((text) => h('p', text))]),
    ),
    h('h2', 'Repairs'),
    h(
      'ul',
      report.repairs.map((repair) => h('li', repair)),
    ),
    h('h2', 'Totals'),
    h('table', [
      h('thead', renderRow('th', ['Grain', 'Sacks', 'Flour (kg)'])),
      h(
        'tbody',
        report.harvest.map(({ grain, sacks, flourKg }) => renderRow('td', [grain, sacks, flourKg])),
      ),
    ]),
    h('pre', h('code', { class: 'language-sh' }, report.command)),
  ]);

const Visit = ({ report }) => h('article', [h('h1', 'Visit the mill'), h('p', report.visit)]);

createApp({
  setup() {
    const report = ref();
    const route = ref(location.hash);
    addEventListener('hashchange', () => (route.value = location.hash));
    const loadReport = async () => (report.value = await (await fetch('/api/report.json')).json());
    // Delayed content: the request starts after the loading message has been shown for 500 ms.
    onMounted(() => setTimeout(() => void loadReport(), 500));
    return () => [
      h('header', h('nav', [h('a', { href: '#/' }, 'Report'), h('a', { href: '#/visit' }, 'Visit')])),
      h(
        'main',
        report.value ? h(route.value === '#/visit' ? Visit : Report, { report: report.value }) : h('p', 'Loading…'),
      ),
      h('footer', 'East bank millers’ cooperative'),
    ];
  },
}).mount('#app');
