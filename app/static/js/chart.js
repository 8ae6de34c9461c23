// A line for each named figure, by epoch.

import { h } from "./dom.js";

const WIDTH = 420, HEIGHT = 170, LEFT = 44, RIGHT = 12, TOP = 10, BOTTOM = 24;

// The values' range. A flat line gets room on both sides, as far as the limits allow.
function axis(values, [least, most]) {
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 100];
  const room = low === high ? Math.abs(high) / 10 || 1 : 0;
  return [Math.max(least, low - room), Math.min(most, high + room)];
}

export function chart(title, curves, labels, limits = [-Infinity, Infinity]) {
  const lines = Object.keys(labels).map((name) => curves.filter((row) => name in row).map((row) => [row.epoch, row[name]]));
  const values = lines.flat().map(([, value]) => value), last = Math.max(2, curves.at(-1).epoch);
  const [low, high] = axis(values, limits), span = high - low;
  const x = (epoch) => LEFT + ((epoch - 1) / (last - 1)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - ((value - low) / span) * (HEIGHT - TOP - BOTTOM);
  const rule = (value) => [
    h("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) }),
    h("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, value.toPrecision(3)),
  ];
  return h("figure.chart", {},
    h("figcaption.row", {}, h("strong.grow", {}, title), Object.values(labels).map((label, at) => h(`span.series-${at}`, {}, `● ${label}`))),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} by epoch` },
      [low, low + span / 2, low + span].map(rule),
      h("text", { x: LEFT, y: HEIGHT - 4 }, "epoch 1"),
      h("text", { x: WIDTH - RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, `${last}`),
      lines.map((points, at) => [
        h(`polyline.series-${at}`, { points: points.map(([epoch, value]) => `${x(epoch)},${y(value)}`).join(" ") }),
        points.length < 40 && points.map(([epoch, value]) => h(`circle.series-${at}`, { cx: x(epoch), cy: y(value), r: 2.5 })),
      ])));
}
