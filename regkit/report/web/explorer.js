// Moves through the trials that report/explorer.py sent. The state is a trial and, in a descent, an epoch.

const data = JSON.parse(document.getElementById("explorer-data").textContent);
const part = id => document.getElementById(id);
const FRAME_MILLISECONDS = 200;
const VERDICTS = {
  good: "It is not clearly worse than the best of the trials and baselines.",
  underfit: "It is too stiff: it errs even on the rows that it was fitted to.",
  overfit: "It follows the noise: it errs far more on rows that it has not seen.",
  no_signal: "It does no better than the mean, and nor does any rival.",
};

const indexOfTrial = new Map(data.trials.map((trial, index) => [trial, index]));
const rows = [...part("trials").tBodies[0].rows];  // in the order of data.trials, however they are sorted later
const headings = [...part("trials").tHead.rows[0].cells];
const columnOf = Object.fromEntries(headings.map((heading, column) => [heading.textContent.trim(), column]));
const coefficients = { ...data.coefficients, values: unpackNumbers(data.coefficients.values), sizes: unpackShares(data.coefficients.sizes) };
const state = { index: data.start, frame: null, timer: null };  // a frame of null is the finished fit

// Each was sent as the upper half of a float64.
function unpackNumbers(text) {
  const halves = unpack(text, Uint32Array), words = new Uint32Array(2 * halves.length);
  halves.forEach((half, i) => words[2 * i + 1] = half);
  return new Float64Array(words.buffer);
}

const plainly = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 5 });
function readable(number) {
  const size = Math.abs(number);
  if (!size || !isFinite(size) || (size >= 1e-4 && size < 1e7)) return plainly.format(number);
  const [digits, exponent] = number.toExponential(4).split("e");
  return `${+digits}×10${[...String(+exponent)].map(c => "⁰¹²³⁴⁵⁶⁷⁸⁹"[c] ?? "⁻").join("")}`;
}

const once = make => { const made = new Map(); return key => made.get(key) ?? made.set(key, make(key)).get(key); };
const chartsOf = once(problem => {
  const own = data.charts[problem];
  return own && { ...own, fit: new Chart(own.fit), predictions: unpackShares(own.predictions),
    errors: own.errors.map(chart => new Chart(chart, trial => indexOfTrial.has(trial) && choose(indexOfTrial.get(trial)))) };
});
const playOf = once(index => {
  const own = data.charts[data.problems[index]]?.plays[data.trials[index]];
  return own && { ...own, chart: new Chart(own.chart), x: unpackShares(own.x), y: unpackShares(own.y),
    predictions: unpackShares(own.predictions), values: unpackNumbers(own.values), sizes: unpackShares(own.sizes) };
});
const rowOf = (flat, row, length) => flat.subarray(row * length, (row + 1) * length);
const cellOf = name => rows[state.index].cells[columnOf[name]]?.textContent.trim() ?? "";

// Controls

// Among the trials with this choice, the one most like the current trial; of equals, the best.
function nearestWith(control, choice) {
  const distance = index => data.controls.reduce((sum, other) => {
    const own = other.choices[state.index], theirs = other.choices[index];
    if (other === control || own === theirs || own < 0 || theirs < 0) return sum;
    return sum + (other.ofProblem ? 1000 : 1) * (other.isNumeric ? Math.abs(own - theirs) / other.values.length : 10);
  }, 0);
  const distances = control.choices.map((theirs, index) => theirs === choice ? distance(index) : Infinity);
  return distances.indexOf(Math.min(...distances));
}

// A slider has the values that go with the current choices: each penalty, for one, has its own λ.
function stopsOf(control) {
  const fixed = data.controls.filter(other => other !== control && !control.ofProblem && (other.ofProblem || !other.isNumeric));
  const stops = control.choices.filter((choice, index) => choice >= 0 && fixed.every(other => other.choices[index] === other.choices[state.index]));
  return [...new Set(stops)].sort((a, b) => a - b);
}

function makeControl(control) {
  const input = control.isNumeric
    ? html("input", { type: "range", min: 0, name: control.name })
    : html("select", { name: control.name }, ...control.values.map((value, choice) => html("option", { value: choice }, value)),
      ...(control.choices.includes(-1) ? [html("option", { value: -1 }, "not used")] : []));
  const output = html("span", { class: "value" });
  let stops = [];
  input.oninput = () => choose(nearestWith(control, control.isNumeric ? stops[input.value] : +input.value));
  part("controls").append(html("label", {}, html("span", {}, control.label), input, output));
  return () => {
    const choice = control.choices[state.index];
    if (!control.isNumeric) return input.value = choice;
    stops = stopsOf(control);
    input.max = Math.max(stops.length - 1, 0);
    input.value = stops.indexOf(choice);
    input.disabled = choice < 0 && !stops.length;
    output.textContent = input.ariaValueText = control.values[choice] ?? "not used";
  };
}
const controlUpdates = data.controls.map(makeControl);

// Drawing

function showReading(play) {
  const verdict = cellOf("verdict"), status = cellOf("status");
  part("name").textContent = `Trial ${data.trials[state.index]}: ${data.names[state.index]}`;
  part("chosen").hidden = !rows[state.index].classList.contains("selected");
  part("validation").textContent = cellOf("val_rmse") || "none";
  part("training").textContent = cellOf("train_rmse") || "none";
  part("verdict").textContent = part("verdict").dataset.verdict = verdict || (status === "ok" ? "none" : status);
  const remarks = [VERDICTS[verdict], verdict && status !== "ok" && `Its status is ${status}.`, cellOf("reason")];
  part("meaning").textContent = state.frame === null ? remarks.filter(Boolean).join(" ") : "These scores are those of the finished fit.";
  part("player").hidden = !play;
  if (!play) return;
  part("epoch").max = play.epochs.length;
  part("epoch").value = state.frame ?? play.epochs.length;
  part("moment").textContent = part("epoch").ariaValueText = play.epochs[state.frame] ?? "finished";
  part("loss").textContent = state.frame === null ? "" : `training loss ${play.losses[state.frame]}`;
  part("play").textContent = state.timer ? "Pause" : "Play";
}

// Gives what is missing, in words.
function showCharts(play) {
  const trial = data.trials[state.index], own = chartsOf(data.problems[state.index]);
  const errors = own?.errors.filter(chart => chart.spots.trials.includes(trial)) ?? [];
  const elements = [own?.fit, play?.chart, ...errors].filter(Boolean).map(chart => chart.element);
  if (elements.some((element, i) => element !== part("charts").children[i]) || elements.length !== part("charts").children.length)
    part("charts").replaceChildren(...elements);
  const trouble = data.troubles[data.problems[state.index]];
  if (trouble) return `The charts could not be drawn (${trouble}).`;
  if (!own) return data.hasPlots ? "This problem has no charts here. Run it alone to get them." : "";
  const points = own.fit.marks.find(mark => mark.scope === "trial").x.length, row = own.fitted.indexOf(trial);
  const prediction = state.frame !== null ? rowOf(play.predictions, state.frame, points) : row >= 0 ? rowOf(own.predictions, row, points) : null;
  own.fit.draw(trial, prediction);
  play?.chart.draw(trial, null, state.frame === null ? null : [play.x[state.frame], play.y[state.frame]]);
  errors.forEach(chart => chart.draw(trial));
  if (!prediction && cellOf("train_rmse")) return "To keep the page quick, only the better trials have their fit drawn.";
  return !play && cellOf("diagnosis") ? "To keep the page small, only the better descents can be played." : "";
}

function showCoefficients(play) {
  const trial = data.trials[state.index], place = coefficients.places[trial];
  const terms = place ? coefficients.terms[place[1]] : [];
  const own = name => state.frame === null ? coefficients[name].subarray(place[0]) : rowOf(play[name], state.frame, terms.length);
  const [values, sizes] = terms.length ? [own("values"), own("sizes")] : [];
  part("coefficients").tBodies[0].replaceChildren(...terms.map((term, i) => {
    const bar = html("span", { class: "bar" });
    bar.style.cssText = `margin-left: ${50 + 50 * Math.min(sizes[i], 0)}%; width: ${50 * Math.abs(sizes[i])}%`;
    return html("tr", {}, html("td", {}, term), html("td", {}, readable(values[i])), html("td", { class: "bars" }, bar));
  }));
  part("terms").hidden = !terms.length;
  return coefficients.omitted.includes(trial) && !terms.length ? "This trial's coefficients did not fit on the page; coefficients.csv has them." : "";
}

function show() {
  const play = playOf(state.index);
  controlUpdates.forEach(update => update());
  showReading(play);
  part("missing").textContent = [showCharts(play), showCoefficients(play)].join(" ").trim();
  part("usage").hidden = !cellOf("train_rmse");
  part("trial-number").textContent = data.trials[state.index];
  document.querySelector("#trials [aria-current]")?.removeAttribute("aria-current");
  rows[state.index].setAttribute("aria-current", true);
}

// The state, and its address

function choose(index, frame = null, keepsPlaying = false) {
  if (!keepsPlaying) state.timer = clearInterval(state.timer);
  Object.assign(state, { index, frame });
  show();
  const epoch = frame === null ? "" : `&epoch=${playOf(index).epochs[frame]}`;
  try {
    history.replaceState(null, "", `#trial=${data.trials[index]}${epoch}`);
  } catch {
    // A sandboxed frame, such as MLflow's viewer, has no address of its own to keep.
  }
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  if (!wanted.has("trial")) return;
  const index = indexOfTrial.get(+wanted.get("trial"));
  if (index === undefined) {
    part("missing").textContent = `The address names trial ${wanted.get("trial")}, which is not on this page.`;
  } else {
    const frame = wanted.has("epoch") ? playOf(index)?.epochs.findLastIndex(epoch => epoch <= +wanted.get("epoch")) : -1;
    choose(index, frame >= 0 ? frame : null);
  }
  part("explorer").scrollIntoView();
}

function moveTo(frame, keepsPlaying) {
  const hasEnded = frame >= playOf(state.index).epochs.length;
  choose(state.index, hasEnded ? null : frame, keepsPlaying && !hasEnded);
}

part("epoch").oninput = () => moveTo(+part("epoch").value, false);
part("play").onclick = () => {
  if (state.timer) return choose(state.index, state.frame);
  state.timer = setInterval(() => moveTo(state.frame + 1, true), FRAME_MILLISECONDS);
  moveTo(state.frame ?? 0, true);
};
part("to-explorer").onclick = () => { part("explorer").scrollIntoView(); part("explorer").focus({ preventScroll: true }); };

// The table of trials. It is one stop for the Tab key, and the arrow keys move within it.

rows.forEach((row, index) => row.onclick = () => { choose(index); part("explorer").scrollIntoView(); });
part("listing").onkeydown = event => {
  const next = { ArrowDown: rows[state.index].nextElementSibling, ArrowUp: rows[state.index].previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  choose(rows.indexOf(next));
  part("listing").scrollTop = next.offsetTop - part("listing").clientHeight / 2;
};
headings.forEach((heading, column) => heading.onclick = () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  headings.forEach(other => other.ariaSort = null);
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const key = row => row.cells[column].dataset.v ?? row.cells[column].textContent.trim();
  const order = (a, b) => !a || !b ? !a - !b : sign * (isNaN(a - b) ? a.localeCompare(b) : a - b);
  part("trials").tBodies[0].append(...rows.toSorted((a, b) => order(key(a), key(b))));
});

addEventListener("hashchange", followAddress);
addEventListener("resize", show);
show();
followAddress();
