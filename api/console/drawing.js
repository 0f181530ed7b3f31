import { legend, nodeHref, svg } from "./dom.js";

const [width, height, radius] = [720, 520, 196];
const states = ["kept", "held", "dropped", "inferred", "predicted"];

// Hues are a golden angle apart, and those that come close differ in lightness.
const colourOf = (community) => (community === undefined ? "var(--soft)" : `oklch(${[68, 52, 82][community % 3]}% 0.15 ${(250 + community * 137.5) % 360})`);

// layOut puts the first node in the middle and the rest on a ring, with each community together.
function layOut([centre, ...others]) {
  const ring = others.toSorted((a, b) => (a.community ?? Infinity) - (b.community ?? Infinity) || a.node.localeCompare(b.node));
  const places = new Map([[centre.node, { ...centre, x: 0, y: 0 }]]);
  ring.forEach((member, i) => {
    const angle = (2 * Math.PI * (i + 0.5)) / ring.length - Math.PI / 2;
    places.set(member.node, { ...member, angle, x: radius * Math.cos(angle), y: radius * Math.sin(angle) });
  });
  return places;
}

// Links of one pair bend by different amounts, so that none hides another.
function path(from, to, bend) {
  if (from === to) return `M${from.x} ${from.y}c-30 -44 30 -44 0 0`;
  const pull = from.angle === undefined || to.angle === undefined ? 0.5 : 0.36;
  const [dx, dy] = [(to.x - from.x) * bend, (to.y - from.y) * bend];
  return `M${from.x} ${from.y}Q${(from.x + to.x) * pull - dy} ${(from.y + to.y) * pull + dx} ${to.x} ${to.y}`;
}

function dot({ node, community, angle, x, y }) {
  const letters = [...node];
  const label = letters.length > 17 ? `${letters.slice(0, 16).join("")}…` : node;
  const flipped = x < 0;
  // Labels run outward, tilted only as much as keeps those near the top and bottom apart.
  const tilt = ((((flipped ? angle - Math.PI : angle) * 180) / Math.PI) * 0.55).toFixed(1);
  const placing =
    angle === undefined
      ? { y: 30, "text-anchor": "middle", "font-weight": 700 }
      : { x: flipped ? -13 : 13, y: 4, "text-anchor": flipped ? "end" : "start", transform: `rotate(${tilt})` };
  const title = community === undefined ? node : `${node}, in community ${community}`;
  return svg(
    "a",
    { href: nodeHref(node), "aria-label": title, transform: `translate(${x} ${y})` },
    svg("title", {}, title),
    svg("circle", { r: angle === undefined ? 13 : 8, fill: colourOf(community) }),
    svg("text", placing, label),
  );
}

// drawing shows a neighbourhood, the predicted links, and any hops of walks. A click on a predicted link calls choose.
export function drawing({ nodes, links }, predictions, hops, choose) {
  const centre = nodes[0].node;
  const places = layOut(nodes);
  const between = (src, dst, bend) => path(places.get(src), places.get(dst), bend);
  const observed = links.map(({ src, dst, state, count }) =>
    svg(
      "path",
      { class: `line ${state} ${src === centre || dst === centre ? "" : "outer"}`, d: between(src, dst, 0.025 * (1 + states.indexOf(state))) },
      svg("title", {}, `${src} → ${dst}: ${count || ""} ${state}`),
    ),
  );
  const predicted = predictions.map((link) =>
    svg(
      "g",
      { onclick: () => choose(link) },
      svg("title", {}, `predicted: ${link.dst}`),
      svg("path", { class: "line predicted", d: between(centre, link.dst, -0.09) }),
      svg("path", { class: "target", fill: "none", d: between(centre, link.dst, -0.09) }),
    ),
  );
  const walked = hops.map(({ src, dst }) => svg("path", { class: "walked", d: between(src, dst, 0.025) }));
  return [
    svg("svg", { class: "drawing", viewBox: `${-width / 2} ${-height / 2} ${width} ${height}`, role: "group", "aria-label": "Neighbourhood" }, walked, observed, predicted, [...places.values()].map(dot)),
    legend(states.map((state) => [state, state])),
  ];
}
