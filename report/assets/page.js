// The page: it draws the study that the program embedded, and on a dashboard fetches it again.

const STATES = ['complete', 'stopped', 'failed', 'diverged', 'running', 'interrupted'];
const POLL = 2000; // milliseconds from one answer of a dashboard's server to the next question

let study;    // see view in view.go
let ranked;   // the parameters that are tuned, the most important first
let complete; // the trials that have a finite, final loss
let measured; // those, and the stopped ones that have a loss
let leaders;  // the best fifth of those that could win
let drawn;    // the trials that crowded charts show

// What the reader has chosen. It outlives every redrawing.
const reader = {sort: 'trial', descending: false, rows: ROWS, opened: new Set(), brushes: new Map(), allEffects: false};

const isBest = trial => trial.number === study.best?.number;
const isMeasured = trial => trial.loss !== null && (trial.state === 'complete' || trial.state === 'stopped');
const isBroken = trial => trial.state === 'failed' || trial.state === 'diverged';
const sampleNote = () => drawn.length < study.trials.length && html('span', {}, `A sample of ${drawn.length}, with the best.`);

// change applies the reader's choices and redraws, leaving the keyboard's focus where it was.
function change(choices, redraw = draw) {
  const focused = document.activeElement.id;
  Object.assign(reader, choices);
  redraw();
  $(focused)?.focus({preventScroll: true});
}

// toggle draws a switch, and returns the option that is on.
function toggle(id, options, initial) {
  const chosen = [reader[id], initial].find(option => options.includes(option)) ?? options[0];
  put(id, options.map(option => html('button', {id: `${id} ${option}`, 'aria-pressed': option === chosen, onclick: () => change({[id]: option})}, option)));
  show(id, options.length > 1);
  return chosen;
}

function drawBest() {
  const best = study.best;
  if (!show('best-card', best)) return;
  const form = toggle('best-format', ['Values', 'JSON', 'Flags']), text = form === 'Flags' ? best.flags : best.json;
  put('best-loss', best.loss, html('small', {}, `${study.metric}, ${study.maximize ? 'higher' : 'lower'} is better`));
  put('best', form === 'Values' ? html('dl', {}, best.values?.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value)))) : html('pre', {}, text));
  put('best-note', best.note);
  show('copy', navigator.clipboard); // a browser withholds it from a page on another machine; the text can still be selected
  $('copy').onclick = async () => {
    await navigator.clipboard.writeText(text);
    put('copy', 'Copied');
    setTimeout(() => put('copy', 'Copy'), 1500);
  };
}

function drawSummary() {
  document.title = `${study.name} · foretune`;
  put('name', study.name);
  for (const [section, answer] of Object.entries(study.answers)) put(`${section}-answer`, answer);
  put('budget', study.budget.map(({name, text, share}) => meter(name, text, share)));
  const states = Map.groupBy(study.trials, trial => trial.state);
  put('counts', STATES.filter(state => states.has(state)).map(state => key(state, `${states.get(state).length} ${state}`)));
  put('status', study.status);
  show('advice-card', study.advice.length);
  put('advice', study.advice.map(text => html('li', {}, text)));
}

function draw() {
  // A chart measures its place before it replaces the old one, so the page never shrinks and the scroll holds.
  for (const part of [drawSummary, drawBest, drawEffects, drawContour, drawParallel, drawCoverage, drawProgress, drawCurves, drawTimeline, drawTable]) part();
}

function load(next) {
  put('problem', next.problem);
  show('problem', next.problem);
  if (next.problem && study?.trials.length) return; // the last good study is more use than none
  study = {cautions: [], advice: [], contours: [], ...next};
  put('cautions', study.cautions.map(text => html('p', {class: 'notice'}, text)));
  ranked = study.parameters.map((p, index) => ({...p, index})).filter(p => p.tuned).sort((a, b) => b.share - a.share);
  complete = study.trials.filter(trial => trial.state === 'complete');
  measured = study.trials.filter(isMeasured);
  const eligible = complete.filter(trial => trial.eligible).sort((a, b) => byLoss(a.loss, b.loss));
  leaders = new Set(eligible.slice(0, Math.ceil(eligible.length / 5)));
  drawn = study.trials.filter(trial => trial.drawn);
  change({});
}

async function follow() {
  // A redrawing would snatch away a drag or a selection.
  const busy = () => document.querySelector('main :active') || (!getSelection().isCollapsed && document.hasFocus());
  const pulse = (text, kind) => {
    if ($('pulse').textContent !== text) fill($('pulse'), {class: `pill ${kind}`}, []).textContent = text;
    show('pulse', true);
  };
  for (pulse('live', ''); ;) {
    await new Promise(resolve => setTimeout(resolve, POLL));
    if (document.hidden) continue;
    try {
      const response = await fetch('?format=json', {cache: 'no-store', headers: {'If-None-Match': `"${version}"`}});
      if (response.status !== 304) {
        const next = await response.json();
        if (busy()) continue;
        version = next.version;
        load(next);
      }
      pulse('live', '');
    } catch {
      pulse('disconnected', 'failed');
    }
  }
}

$('filter').oninput = () => change({rows: ROWS}, drawTable);
$('more-rows').onclick = () => change({rows: 2 * reader.rows}, drawTable);
$('all-effects').onclick = () => change({allEffects: !reader.allEffects}, drawEffects);
for (const id of ['pair-x', 'pair-y']) $(id).onchange = () => change({[id]: $(id).value}, drawContour);
addEventListener('scroll', () => show('tip', false));

load(JSON.parse($('study').textContent));
let version = study.version, drawnWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth !== document.body.clientWidth) requestAnimationFrame(() => change({}));
  drawnWidth = document.body.clientWidth;
}).observe(document.body);
if ('live' in document.body.dataset) follow();
