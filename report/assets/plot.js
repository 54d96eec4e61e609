// Elements, numbers, scales and axes. Text only ever enters the page as a text node, never as markup.

const $ = id => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') Object.assign(node.style, value);
    else if (name.startsWith('on')) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}
const present = children => children.flat(Infinity).filter(child => child != null && child !== false);
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const put = (id, ...children) => $(id).replaceChildren(...present(children));
const show = (id, visible) => !($(id).hidden = !visible);

const range = n => Array.from({length: n}, (_, i) => i);
const clamp = (v, low, high) => Math.min(Math.max(v, low), high);
const extent = values => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
const shorten = (text, length) => text.length > length ? text.slice(0, Math.max(1, length - 1)) + '…' : text;
const CHARACTER = 6.6; // the width in pixels of a typical character of a chart's label

// format writes a value of a table or an axis. Whole numbers are never rounded.
function format(value, digits = 5) {
  if (typeof value !== 'number') return value ?? '';
  if (Number.isSafeInteger(value)) return String(value);
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential().replace('+', '') : String(rounded);
}

function duration(seconds) {
  const [size, unit] = timeUnit(seconds);
  return `${format(seconds / size, 3)} ${unit}`;
}
const timeUnit = seconds => [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([size]) => seconds >= 2 * size) ?? [1e-3, 'ms'];

// A scale has at(value), the value's place from 0 to 1, and ticks(n), about n pairs of a place and a label.
function numberScale(low, high, {log = false, whole = false} = {}) {
  if (!(low < high)) [low, high] = log ? [low / 2, low * 2] : [low - (Math.abs(low) / 10 || 1), low + (Math.abs(low) / 10 || 1)];
  const warp = log ? Math.log10 : v => v / 2; // halved, so that the widest range has a finite width
  const at = v => (warp(v) - warp(low)) / (warp(high) - warp(low));
  const ticks = n => (log && high / low >= 8 ? logTicks(low, high, n) : evenTicks(low, high, n, whole))
    .filter(v => at(v) > -1e-9 && at(v) < 1 + 1e-9 && (!whole || Number.isInteger(v)))
    .map(v => [at(v), Math.abs(v) >= 1e6 ? Number(v.toPrecision(12)).toExponential().replace('+', '') : format(v, 12)]);
  return {at, ticks, log, value: u => log ? low * (high / low) ** u : low * (1 - u) + high * u};
}

function evenTicks(low, high, n, whole) {
  const rough = high / n - low / n, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(whole ? 1 : 0, power * [1, 2, 5, 10].find(m => m * power >= rough * 0.75));
  return range(2 * n + 1).map(i => (Math.ceil(low / step - 1e-9) + i) * step);
}

function logTicks(low, high, n) {
  const first = Math.floor(Math.log10(low)), decades = Math.log10(high) - Math.log10(low);
  const multiples = decades * 3 <= n + 1 ? [1, 2, 5] : decades * 2 <= n + 1 ? [1, 3] : [1];
  return range(Math.ceil(decades) + 2).filter(i => i % Math.ceil(decades / (n + 1)) === 0)
    .flatMap(i => multiples.map(m => Number(`${m}e${first + i}`)));
}

function levelScale(levels) {
  const places = new Map(levels.map((level, i) => [level, (i + 0.5) / levels.length]));
  const ticks = n => [...places].filter((_, i) => i % Math.ceil(levels.length / (2 * n)) === 0).map(([level, u]) => [u, format(level)]);
  return {at: level => places.get(level), ticks, levels};
}

// zeroScale puts 0 at the start of a logarithmic scale, which takes the rest.
function zeroScale(scale) {
  const start = 1 / 8, shift = u => start + u * (1 - start);
  return {at: v => v === 0 ? 0 : scale.at(v) < -1e-4 ? -1 : shift(scale.at(v)), ticks: n => [[0, '0'], ...scale.ticks(n).map(([u, text]) => [shift(u), text])]};
}

const parameterScale = p => p.levels ? levelScale(p.levels) : p.zero ? zeroScale(numberScale(p.min, p.max, p)) : numberScale(p.min, p.max, p);

// place is where a value lies on a parameter's scale, or undefined if it is inactive or outside today's range.
function place(scale, value) {
  if (value === null || (!scale.levels && typeof value !== 'number')) return undefined;
  const u = scale.at(value);
  return u > -1e-4 && u < 1 + 1e-4 ? u : undefined;
}

const BLOW_UP = 1000; // a loss this many times further from the best than is usual would flatten every other

// lossScale spans the best `share` of the losses, and all of `also`. It is logarithmic where losses span magnitudes.
function lossScale(losses, {share = 0.9, also = []} = {}) {
  const all = losses.filter(Number.isFinite).sort(byLoss), best = all[0] ?? 0;
  const usual = Math.max(Math.abs(best), Math.abs(all[Math.floor(0.7 * all.length)] - best));
  const sorted = all.filter(v => !usual || Math.abs(v - best) <= BLOW_UP * usual);
  const edge = sorted[Math.ceil(share * (sorted.length - 1))] ?? 1;
  // Those a little beyond the share are shown too; only outliers are left to be pinned to the edge.
  const kept = sorted.filter(v => edge === best || Math.abs(v - best) <= 1.5 * Math.abs(edge - best));
  const [low, high] = extent([best, edge, ...kept, ...also.filter(Number.isFinite)]);
  const log = low > 0 && high / low > 10 && !study.maximize, tight = numberScale(low, high, {log});
  return numberScale(tight.value(-0.04), tight.value(1.04), {log});
}
const byLoss = (a, b) => study.maximize ? b - a : a - b;

// frame returns an empty chart with its axes, and functions from places and values to pixels, which stop at the edges.
function frame({width, height, x, y, label, xTitle, yTitle, grid = true}) {
  const yTicks = (y?.ticks(Math.max(3, Math.round(height / 60))) ?? []).map(([u, text]) => [u, shorten(text, 12)]);
  const left = y ? 12 + (yTitle ? 16 : 0) + CHARACTER * Math.max(2, ...yTicks.map(([, text]) => text.length)) : 6;
  const right = width - 8, top = 8, bottom = height - (xTitle ? 38 : 20);
  const across = u => left + clamp(u || 0, 0, 1) * (right - left), up = u => bottom - clamp(u || 0, 0, 1) * (bottom - top);
  const xTicks = x.ticks(Math.max(3, Math.round((right - left) / 80)));
  const room = x.levels ? Math.floor((right - left) / xTicks.length / CHARACTER) : 16;
  const tickLabel = ([u, full]) => {
    const text = shorten(full, room), half = text.length * CHARACTER / 2;
    return svg('text', {x: clamp(across(u), half, width - half), y: bottom + 15, 'text-anchor': 'middle'}, text, text !== full && svg('title', {}, full));
  };
  const chart = svg('svg', {class: 'chart', width, height, role: 'img', 'aria-label': label},
    yTicks.map(([u, text]) => [
      grid && svg('path', {class: 'grid', d: `M${left} ${up(u)}H${right}`}),
      svg('text', {x: left - 7, y: up(u) + 4, 'text-anchor': 'end'}, text)]),
    svg('path', {class: 'axis', d: `M${left} ${bottom}H${right}` + xTicks.map(([u]) => `M${across(u)} ${bottom}v4`).join('')}),
    xTicks.map(tickLabel),
    xTitle && svg('text', {class: 'title', x: (left + right) / 2, y: height - 4, 'text-anchor': 'middle'}, shorten(xTitle, 40)),
    yTitle && svg('text', {class: 'title', transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle'}, shorten(yTitle, 28)));
  return {chart, across, up, at: (vx, vy) => [across(x.at(vx)), up(y.at(vy))]};
}

const pixels = ([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const polyline = points => points.length ? 'M' + points.map(pixels).join('L') : '';
const lines = (kind, list) => svg('path', {class: `line ${kind}`, d: list.map(polyline).join('')});
const band = (upper, lower) => svg('path', {class: 'band', d: polyline([...upper, ...lower.toReversed()])});

const CROSS = 'm-3 -3l6 6m0 -6l-6 6', DOT = 'm-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0 -5.6 0';
const SHAPES = {
  failed: CROSS, diverged: 'm-4 0h8m-4 -4v8', stopped: 'm-3.8 -3h7.6l-3.8 6.6z', running: 'm-3 -3h6v6h-6z', interrupted: 'm-2 -3v6m4 -6v6',
  best: 'm0 -7.5l2.2 4.6 5 .7 -3.6 3.5 .9 5 -4.5 -2.4 -4.5 2.4 .9 -5 -3.6 -3.5 5 -.7z',
};
const marks = (kind, points) => svg('path', {class: `mark ${kind}`, d: points.map(p => 'M' + pixels(p) + (SHAPES[kind] ?? DOT)).join('')});
const icon = (...children) => svg('svg', {class: 'key', viewBox: '-7 -7 14 14', 'aria-hidden': true}, children);
const key = (kind, text = kind) => html('span', {}, icon(marks(kind, [[0, 0]])), text);
const lineKey = (kind, text) => html('span', {}, icon(lines(kind, [[[-7, 0], [7, 0]]])), text);
const shade = strength => `color-mix(in oklab, var(--strong) ${Math.round(100 * strength)}%, var(--weak))`;

// scatter draws {trial, at} items, one path for each kind with the best on top, and describes the one under the pointer.
function scatter(chart, items, kindOf = trial => trial.state) {
  const kinds = Map.groupBy(items, ({trial}) => isBest(trial) ? 'best' : kindOf(trial));
  const order = ['other', 'over', 'interrupted', 'running', 'stopped', 'complete', 'top', 'diverged', 'failed', 'best'].filter(kind => kinds.has(kind));
  chart.append(...order.map(kind => marks(kind, kinds.get(kind).map(item => item.at))));
  describe(chart, items);
  return order;
}

function describe(chart, items) {
  chart.onpointerleave = event => event.pointerType === 'mouse' && show('tip', false);
  chart.onpointermove = chart.onpointerdown = event => {
    const box = chart.getBoundingClientRect(), x = event.clientX - box.left, y = event.clientY - box.top;
    let nearest, reach = 18;
    for (const {trial, at, end = at[0]} of items) {
      const distance = Math.hypot(x - clamp(x, at[0], end), y - at[1]);
      if (distance < reach) [nearest, reach] = [trial, distance];
    }
    if (show('tip', nearest)) showTip(nearest, event);
  };
}

function showTip(trial, {clientX, clientY}) {
  const row = (name, value) => value != null && html('p', {}, html('span', {}, shorten(name, 30)), html('span', {}, shorten(format(value), 40)));
  put('tip', html('b', {}, `Trial ${trial.number}, ${trial.state}`), row(study.metric, trial.loss),
    ranked.slice(0, 10).map(p => row(p.name, trial.values[p.index])));
  const {width, height} = $('tip').getBoundingClientRect();
  $('tip').style.left = `${Math.max(4, clientX + 14 + width < innerWidth ? clientX + 14 : clientX - 14 - width)}px`;
  $('tip').style.top = `${clamp(clientY - height / 2, 4, innerHeight - height - 4)}px`;
}
