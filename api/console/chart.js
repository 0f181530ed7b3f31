import { html, legend, svg } from "./dom.js";

const [width, height, left, right, top, bottom] = [560, 170, 48, 12, 10, 22];

// roundUp returns the next of 1, 2 or 5 times a power of ten.
function roundUp(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * [1, 2, 5, 10].find((step) => step * power >= x);
}

// chart draws series, each a name and points of [milliseconds, value], up to the present. The axis reaches at least to least.
export function chart(title, series, format, least) {
  const points = series.flatMap(([, own]) => own);
  const now = Date.now();
  const span = Math.max(30_000, ...points.map(([at]) => now - at));
  const ceiling = roundUp(Math.max(least, ...points.map(([, value]) => value)));
  const x = (at) => width - right - ((now - at) / span) * (width - left - right);
  const y = (value) => height - bottom - (value / ceiling) * (height - top - bottom);
  const levels = [0, ceiling / 2, ceiling].map((level) => [
    svg("line", { x1: left, x2: width - right, y1: y(level), y2: y(level) }),
    svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, format(level)),
  ]);
  const lines = series.map(([, own], i) => svg("polyline", { class: `line series-${i}`, points: own.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") }));
  const latest = series.map(([name, own], i) => [`series-${i}`, `${name} `, html("b", {}, own.length ? format(own.at(-1)[1]) : "…")]);
  return [
    svg(
      "svg",
      { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
      levels,
      svg("text", { x: left, y: height - 4 }, `${Math.round(span / 1000)} s ago`),
      svg("text", { x: width - right, y: height - 4, "text-anchor": "end" }, "now"),
      lines.toReversed(),
    ),
    legend(latest),
  ];
}
