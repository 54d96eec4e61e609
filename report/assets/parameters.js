// The charts of parameters: importance, effects, contour, parallel coordinates and coverage.

const PANELS = 6;    // effects shown until the reader asks for all
const BARS = 9;      // importances likewise: as many as fit beside those
const MAX_AXES = 12; // of parallel coordinates: more can't be followed by eye
const BANDS = 9;     // of a contour

const meter = (name, amount, share) => html('div', {class: 'meter'},
  html('p', {}, html('span', {class: 'clip', title: name}, name), html('span', {}, amount)),
  share != null && html('div', {class: 'track'}, html('i', {style: {width: `${100 * clamp(share, 0, 1)}%`}})));

// cellWidth is the width of a column of a CSS grid.
const cellWidth = id => parseFloat(getComputedStyle($(id)).gridTemplateColumns);
const panel = (p, chart) => html('div', {}, html('h4', {title: p.name}, p.name, p.role && html('small', {title: 'Its role'}, ` ${p.role}`)), chart);

// placed pairs the drawn trials in which p is active with their places on its scale.
const placed = (p, scale) => drawn.map(trial => ({trial, u: place(scale, trial.values[p.index])})).filter(({u}) => u !== undefined);

// spread is a steady offset in [-0.5, 0.5) that keeps a level's trials from hiding each other.
const spread = (trial, salt = 0) => (trial.number * [0.618034, 0.754878][salt]) % 1 - 0.5;
const jitter = (scale, trial, salt) => scale.levels ? 0.6 * spread(trial, salt) / scale.levels.length : 0;

function drawEffects() {
  const modelled = ranked.filter(p => p.effect);
  if (!show('model-cards', modelled.length)) return;
  const shown = reader.allEffects ? modelled : modelled.slice(0, PANELS), width = cellWidth('effects');
  const percent = share => share < 0.01 ? '<1%' : `${Math.round(100 * share)}%`;
  put('importance', (reader.allEffects ? ranked : ranked.slice(0, BARS)).map(p => meter(p.name, percent(p.share), p.share)));
  const y = lossScale([...measured.map(trial => trial.loss), ...shown.flatMap(p => p.effect.median)], {share: 0.95});
  put('effects', shown.map(p => panel(p, effectChart(p, y, width))));
  show('all-effects', ranked.length > PANELS);
  put('all-effects', reader.allEffects ? `Show the first ${PANELS}` : `Show all ${ranked.length}`);
}

function effectChart(p, y, width) {
  const x = parameterScale(p), {values, low, median, high} = p.effect;
  const {chart, across, up, at} = frame({width, height: 140, x, y, label: `Effect of ${p.name} on ${study.metric}`});
  const half = 0.36 / p.levels?.length;
  // An estimate is a list of strokes: one for each level, or a single curve.
  const strokes = losses => p.levels
    ? values.map((v, i) => [-half, half].map(offset => [across(x.at(v) + offset), up(y.at(losses[i]))]))
    : [values.map((v, i) => at(v, losses[i]))];
  const lower = strokes(low);
  chart.append(...strokes(high).map((upper, i) => band(upper, lower[i])), lines('', strokes(median)));
  scatter(chart, placed(p, x).filter(({trial}) => isMeasured(trial))
    .map(({trial, u}) => ({trial, at: [across(u + jitter(x, trial)), up(y.at(trial.loss))]})), trial => trial.state === 'stopped' ? 'stopped' : 'other');
  return chart;
}

function drawContour() {
  if (!show('contour-card', study.contours.length)) return;
  const isPair = (c, a, b) => c.x === a && c.y === b;
  const find = (a, b) => study.contours.find(c => isPair(c, a, b) || isPair(c, b, a));
  const partners = a => ranked.filter(p => find(a, p.name));
  const choose = (id, options) => {
    const chosen = options.find(p => p.name === reader[id]) ?? options.find(p => !p.levels) ?? options[0], names = options.map(p => p.name);
    // Rebuilding a list that is open would close it.
    if (String([...$(id).options].map(option => option.value)) !== String(names)) put(id, names.map(name => html('option', {value: name}, name)));
    $(id).value = chosen.name;
    return chosen;
  };
  const p = choose('pair-x', ranked.filter(p => partners(p.name).length)), q = choose('pair-y', partners(p.name));
  const contour = find(p.name, q.name), turned = contour.x !== p.name;
  const [xs, ys] = turned ? [contour.ys, contour.xs] : [contour.xs, contour.ys], loss = (i, j) => turned ? contour.median[j][i] : contour.median[i][j];

  const x = parameterScale(p), y = parameterScale(q), z = lossScale(contour.median.flat(), {share: 0.95});
  const {chart, across, up} = frame({width: $('contour').clientWidth, height: 290, x, y, grid: false, xTitle: p.name, yTitle: q.name,
    label: `${study.metric} over ${p.name} and ${q.name}`});
  // A level fills its whole cell, so it has a node at each side.
  const nodes = (values, scale) => values.flatMap((v, i) =>
    scale.levels ? [-0.5, 0.5].map(side => [scale.at(v) + side / scale.levels.length, i]) : [[scale.at(v), i]]);
  const merit = v => v === null ? null : study.maximize ? z.at(v) : 1 - z.at(v);
  const mesh = nodes(xs, x).map(([u, i]) => nodes(ys, y).map(([v, j]) => [across(u), up(v), merit(loss(i, j))]));
  const cells = mesh.slice(1).flatMap((column, i) => column.slice(1).map((corner, j) => [mesh[i][j], column[j], corner, mesh[i][j + 1]]))
    .filter(cell => cell.every(corner => corner[2] !== null));
  chart.append(...range(BANDS).map(k => svg('path', {
    style: {fill: shade(k / (BANDS - 1))}, d: cells.map(cell => polyline(k ? above(cell, k / BANDS) : cell)).join('')})));
  scatter(chart, placed(p, x).flatMap(({trial, u}) => {
    const v = place(y, trial.values[q.index]);
    return v === undefined ? [] : {trial, at: [across(u + jitter(x, trial)), up(v + jitter(y, trial, 1))]};
  }), trial => isBroken(trial) ? trial.state : 'over');
  put('contour', chart);
  const [worse, better] = (study.maximize ? [0.04, 0.96] : [0.96, 0.04]).map(u => format(z.value(u), 3));
  put('contour-legend', html('span', {}, worse), html('span', {class: 'ramp'}, range(BANDS).map(k => html('i', {style: {background: shade(k / (BANDS - 1))}}))),
    html('span', {}, `${better} (better)`));
}

// above cuts a polygon of [x, y, height] corners down to the part that is at least as high as level.
function above(polygon, level) {
  return polygon.flatMap((a, i) => {
    const b = polygon[(i + 1) % polygon.length], t = (level - a[2]) / (b[2] - a[2]);
    const crossing = a[2] >= level !== b[2] >= level && [a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])];
    return [a[2] >= level && a, crossing].filter(Boolean);
  });
}

function drawParallel() {
  const trials = drawn.filter(trial => trial.state === 'complete');
  if (!show('parallel-card', trials.length > 1 && ranked.length)) return;
  const losses = lossScale(trials.map(trial => trial.loss));
  const axes = ranked.slice(0, MAX_AXES).map(p => {
    const scale = parameterScale(p);
    return {id: `parameter ${p.name}`, name: p.name, scale, of: trial => place(scale, trial.values[p.index])};
  }).concat({id: 'metric', name: study.metric, scale: losses, of: trial => clamp(losses.at(trial.loss), 0, 1)});

  const width = Math.max($('parallel').clientWidth, 76 * axes.length), height = 300, top = 28, bottom = height - 34, gap = (width - 88) / (axes.length - 1);
  const across = i => 44 + i * gap, up = u => u === undefined ? height - 8 : bottom - u * (bottom - top);
  const chart = svg('svg', {class: 'chart', width, height, role: 'img', 'aria-label': 'Parallel coordinates of the complete trials'});
  const strands = svg('g', {}), brushes = svg('g', {});
  const redraw = () => {
    const kept = trials.filter(trial => axes.every(axis => {
      const brush = reader.brushes.get(axis.id);
      return !brush || (axis.of(trial) >= brush[0] && axis.of(trial) <= brush[1]);
    }));
    const kinds = Map.groupBy(kept, trial => isBest(trial) ? 'best' : leaders.has(trial) ? 'thin top' : 'thin other');
    strands.replaceChildren(...['thin other', 'thin top', 'best'].map(kind =>
      lines(kind, (kinds.get(kind) ?? []).map(trial => axes.map((axis, i) => [across(i), up(axis.of(trial))])))));
    brushes.replaceChildren(...axes.flatMap((axis, i) => {
      const brush = reader.brushes.get(axis.id);
      return brush ? svg('rect', {class: 'brush', x: across(i) - 8, width: 16, y: up(brush[1]), height: up(brush[0]) - up(brush[1])}) : [];
    }));
    put('parallel-note', lineKey('best', 'best '), ' ', lineKey('top', 'best fifth '), ' ', lineKey('other', 'the rest. '),
      `${kept.length} of ${complete.length} complete trials. Drag along an axis to filter; click it to clear.`);
  };
  const grip = (axis, i) => svg('rect', {class: 'grip', x: across(i) - 12, width: 24, y: top - 6, height: bottom - top + 12, onpointerdown(down) {
    const at = event => (bottom - event.clientY + chart.getBoundingClientRect().top) / (bottom - top), start = at(down);
    reader.brushes.delete(axis.id);
    redraw();
    this.setPointerCapture(down.pointerId);
    this.onpointermove = event => {
      if (Math.abs(event.clientY - down.clientY) > 3) reader.brushes.set(axis.id, extent([start, at(event)]));
      redraw();
    };
    this.onlostpointercapture = () => this.onpointermove = null;
  }});
  const room = Math.floor(Math.min(gap, 92) / CHARACTER);
  const label = (i, y, text) => svg('text', {class: 'halo', x: across(i) - 5, y: y + 4, 'text-anchor': 'end'}, shorten(text, i ? room : 6));
  fill(chart, {}, [strands, brushes, axes.map((axis, i) => [
    svg('path', {class: 'rule', d: `M${across(i)} ${top}V${bottom}`}),
    svg('text', {class: 'title', x: across(i), y: 12, 'text-anchor': 'middle'}, shorten(axis.name, room), svg('title', {}, axis.name)),
    axis.scale.ticks(4).map(([u, text]) => label(i, up(u), text)),
    trials.some(trial => axis.of(trial) === undefined) && label(i, up(undefined), 'unused'),
    grip(axis, i)])]);
  redraw();
  put('parallel', chart);
}

// drawCoverage shows each range as a strip, with the leading trials above the rest and failures below.
function drawCoverage() {
  if (!show('coverage-card', drawn.length && ranked.length)) return;
  const width = cellWidth('coverage'), kinds = new Set();
  const kindOf = trial => isBroken(trial) ? trial.state : leaders.has(trial) ? 'top' : 'other';
  put('coverage', ranked.map(p => {
    const x = parameterScale(p), {chart, across, up} = frame({width, height: 58, x, label: `Values of ${p.name} that were tried`});
    const lane = trial => (leaders.has(trial) ? 0.85 : isBroken(trial) ? 0.2 : 0.5) + 0.25 * spread(trial, 1);
    scatter(chart, placed(p, x).map(({trial, u}) => ({trial, at: [across(u + jitter(x, trial)), up(lane(trial))]})), kindOf)
      .forEach(kind => kinds.add(kind));
    return panel(p, chart);
  }));
  const names = {best: 'best', top: 'best fifth', other: 'the rest', failed: 'failed', diverged: 'diverged'};
  put('coverage-legend', Object.keys(names).filter(kind => kinds.has(kind)).map(kind => key(kind, names[kind])), sampleNote());
}
