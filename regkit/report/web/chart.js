// Draws a chart that report/figures/chart.py describes. Every place is a share of its axis.

const STEPS_PER_AXIS = 8192, GAP = -32768;  // as in explorer.py
const CHARACTER_WIDTH = 7.2, CROWD = 150;

function unpack(text, Type) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
}

function unpackShares(text) {
  return Float32Array.from(unpack(text, Int16Array), steps => steps === GAP ? NaN : steps / STEPS_PER_AXIS);
}

// Children that are strings become text, so a user's column name is never read as markup.
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const MARKERS = {
  o: (x, y, r) => `M${x - r},${y}a${r},${r} 0 1,0 ${2 * r},0a${r},${r} 0 1,0 ${-2 * r},0`,
  s: (x, y, r) => `M${x - r},${y - r}h${2 * r}v${2 * r}h${-2 * r}z`,
  "^": (x, y, r) => `M${x},${y - 1.4 * r}l${1.4 * r},${2.4 * r}h${-2.8 * r}z`,
  v: (x, y, r) => `M${x},${y + 1.4 * r}l${1.4 * r},${-2.4 * r}h${-2.8 * r}z`,
  x: (x, y, r) => `M${x - r},${y - r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`,
};

// A series, from points [x, y, value] in pixels.
function drawSeries(mark, points) {
  const group = svg("g", { "data-label": mark.label });
  const through = points => points.map(([x, y], i) => isNaN(y) ? "" : `${i && !isNaN(points[i - 1][1]) ? "L" : "M"}${x},${y}`).join("");
  const present = points.filter(([, y]) => !isNaN(y));
  if (mark.shape === "band") {
    const outline = [...present, ...present.map(([x, , upper]) => [x, upper]).reverse()];
    group.append(svg("path", { d: through(outline), fill: mark.colour, opacity: 0.18 }));
  } else if (mark.shape !== "dots") {
    const dashes = mark.shape === "dashed" ? "6 4" : "none";
    group.append(svg("path", { d: through(points), fill: "none", stroke: mark.colour, "stroke-width": 2, "stroke-dasharray": dashes }));
  }
  if (mark.marker) {
    const radius = present.length < CROWD ? 3.2 : 2.2, stroke = mark.marker === "x" ? mark.colour : "none";
    const d = present.map(([x, y]) => MARKERS[mark.marker](x, y, radius)).join("");
    group.append(svg("path", { d, fill: mark.colour, stroke, "stroke-width": 2, opacity: mark.shape === "dots" ? 0.75 : 1 }));
  }
  return group;
}

const drawRing = (x, y) => svg("circle", { class: "ring", cx: x, cy: y, r: 8 });

class Chart {
  // `pick` is called with the trial that is clicked.
  constructor(description, pick) {
    Object.assign(this, description);
    const unpacked = own => ({ ...own, x: unpackShares(own.x), y: unpackShares(own.y), value: own.value && unpackShares(own.value) });
    this.marks = description.marks.map(unpacked);
    this.spots = description.spots && unpacked(description.spots);
    this.picture = svg("svg", { role: "img", "aria-label": this.title });
    this.legend = html("div", { class: "legend" });
    this.element = html("figure", { class: "chart", "data-title": this.title },
      html("figcaption", {}, this.title),
      html("div", { class: "axis" }, `↑ ${this.y.label}`), this.picture,
      html("div", { class: "axis across" }, this.x.label), this.legend);
    if (this.spots) {
      this.picture.classList.add("clickable");
      this.picture.onclick = event => pick(this.nearestTrial(event));
    }
  }

  // `prediction` is the y of the trial's own mark. `ring` is a place [x, y], if not the trial's spot.
  draw(trial, prediction, ring) {
    const index = this.spots?.trials.indexOf(trial);
    this.slice = this.spots?.slices[index];
    this.resize();
    const plot = svg("svg", { x: this.left - 6, y: this.top - 6, width: this.width + 12, height: this.height + 12,
      viewBox: `${this.left - 6} ${this.top - 6} ${this.width + 12} ${this.height + 12}` });  // which clips
    const keys = [];
    for (const mark of this.marks) {
      const points = this.pointsOf(mark, prediction);
      if (points.every(([, y]) => isNaN(y))) continue;
      plot.append(mark.shape === "cells" ? this.drawCells(points) : drawSeries(mark, points));
      if (mark.label) keys.push(this.key(mark.label, drawSeries(mark, mark.shape === "dots" ? [[12, 9]] : [[2, mark.shape === "band" ? 3 : 9, 15], [22, mark.shape === "band" ? 3 : 9, 15]])));
    }
    this.picture.replaceChildren(...this.drawAxes(), plot);
    ring ??= index >= 0 && [this.spots.x[index], this.spots.y[index]];
    if (ring) {
      this.picture.append(drawRing(this.across(ring[0]), this.up(ring[1])));
      keys.push(this.key(this.spots ? "this trial" : "this epoch", drawRing(12, 9)));
    }
    this.legend.replaceChildren(...(this.scale ? [this.drawScale()] : []), ...keys);
  }

  resize() {
    const width = Math.max(this.element.clientWidth, 240), height = Math.min(Math.max(0.55 * width, 190), 260);
    this.left = 12 + CHARACTER_WIDTH * Math.max(...this.y.texts.map(text => text.length));
    [this.top, this.width, this.height] = [10, width - this.left - 18, height - 32];
    build(this.picture, { width, height }, []);
  }

  across(share) { return Math.round(10 * (this.left + share * this.width)) / 10; }
  up(share) { return Math.round(10 * (this.top + (1 - share) * this.height)) / 10; }

  pointsOf(mark, prediction) {
    const points = [];
    mark.x.forEach((x, i) => {
      const inSlice = this.spots?.slices[i] === this.slice;
      if ((mark.scope === "slice" && !inSlice) || (mark.scope === "rest" && inSlice)) return;
      let y = mark.scope === "trial" ? prediction?.[i] ?? NaN : mark.y[i];
      if (mark.shape === "dots") y = Math.min(Math.max(y, 0), 1);  // a far point stays in sight, on the edge
      points.push([this.across(x), this.up(y), mark.shape === "band" ? this.up(mark.value[i]) : mark.value?.[i]]);
    });
    return points;
  }

  drawAxes() {
    const bottom = this.top + this.height, longest = Math.max(...this.x.texts.map(text => text.length));
    const every = Math.ceil((this.x.ticks.length - 1) * (CHARACTER_WIDTH * longest + 6) / this.width) || 1;
    const xTicks = this.x.ticks.map((share, i) => i % every ? [] : [
      svg("path", { class: "rule", d: `M${this.across(share)},${bottom}v4` }),
      svg("text", { x: this.across(share), y: bottom + 18, "text-anchor": "middle" }, this.x.texts[i])]);
    const yTicks = this.y.ticks.map((share, i) => [
      svg("path", { class: "rule", d: `M${this.left},${this.up(share)}h-4` }),
      svg("text", { x: this.left - 7, y: this.up(share) + 4, "text-anchor": "end" }, this.y.texts[i])]);
    return [svg("path", { class: "rule", d: `M${this.left},${this.top}V${bottom}h${this.width}` }), ...xTicks.flat(), ...yTicks.flat()];
  }

  drawCells(points) {
    const width = this.width / this.x.span, height = this.height / this.y.span, last = this.colours.length - 1;
    const cells = points.filter(([, y]) => !isNaN(y)).map(([x, y, share]) =>
      svg("rect", { x: x - width / 2, y: y - height / 2, width: width + 0.5, height: height + 0.5, fill: this.colours[Math.round(share * last)] }));
    return svg("g", {}, ...cells);
  }

  drawScale() {
    const ramp = html("span", { class: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${this.colours})`;
    return html("span", {}, `${this.scale.label}: ${this.scale.texts[0]}`, ramp, this.scale.texts.at(-1));
  }

  key(label, sample) { return html("span", {}, svg("svg", { width: 24, height: 18, "aria-hidden": true }, sample), label); }

  // On a heat map only the current slice is in sight. Elsewhere it wins a close call.
  nearestTrial(event) {
    const box = this.picture.getBoundingClientRect(), { trials, slices, x, y } = this.spots;
    const handicap = this.scale ? Infinity : 6;
    const distances = trials.map((_, i) => (slices[i] === this.slice ? 0 : handicap) +
      Math.hypot(box.left + this.across(x[i]) - event.clientX, box.top + this.up(y[i]) - event.clientY));
    return trials[distances.indexOf(Math.min(...distances))];
  }
}
