// The chart of orders each second, and the whole shop's units.

import { fill, find } from "../common/dom.js";
import { count } from "../common/format.js";
import { drawUnits, figure, markStale, poll, unitFields } from "./panel.js";
import { api } from "./staff.js";

const panel = find("#overview");
const chart = find("svg", panel);
const range = /** @type {HTMLSelectElement} */ (find("#range"));

/** @type {{until: string, counts: number[]} | undefined} */
let rate;
/** @type {number | null} How far along the chart the pointer is, from 0 to 1. */
let pointer = null;

/**
 * The top of the scale: a round number whose half is whole.
 * @param {number} peak
 */
function scaleFor(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return Math.max(Math.ceil(peak / power / 2) * 2, 2) * power;
}

function drawChart() {
  if (!rate) return;
  const { counts, until } = rate;
  const timeOf = (/** @type {number} */ i) => new Date(Date.parse(until) - (counts.length - i) * 1000).toLocaleTimeString();
  const peak = Math.max(...counts);
  const top = scaleFor(peak);
  const shown = Math.min(Math.floor((pointer ?? 1) * counts.length), counts.length - 1);
  const width = counts.length > 60 ? 1 : 0.75;
  chart.setAttribute("viewBox", `0 0 ${counts.length} 100`);
  // The least height keeps a single order visible beside thousands.
  find("path", chart).setAttribute("d", counts.map((n, i) => (n ? `M${i} 100v${-Math.max((n / top) * 100, 1)}h${width}V100z` : "")).join(""));
  fill(panel, {
    when: pointer === null ? "Now" : timeOf(shown),
    rate: figure(counts[shown]),
    peak: count(peak),
    sum: count(counts.reduce((a, b) => a + b)),
    top: count(top),
    middle: count(top / 2),
    from: timeOf(0),
    until: timeOf(counts.length),
  });
}

export function startOverview() {
  const query = `query($seconds: Int!) { orderRate(seconds: $seconds) { until counts } ${unitFields} }`;
  range.onchange = poll(() => api.send(query, { seconds: Number(range.value) }), (reply) => {
    markStale(panel, reply);
    if (!reply.data) return;
    rate = reply.data.orderRate;
    drawChart();
    drawUnits(find("#totals"), reply.data.units);
    fill(panel, { writtenOff: count(reply.data.units.writtenOff) });
  });
  chart.onpointermove = chart.onpointerleave = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    pointer = event.type === "pointerleave" ? null : Math.max(event.clientX - left, 0) / width;
    drawChart();
  };
}
