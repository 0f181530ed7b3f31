import { node } from "./node.js";
import { overview } from "./overview.js";
import { rejected } from "./rejected.js";
import { review } from "./review.js";

// A view returns its elements. The signal tells it when the user has left.
const views = new Map(Object.entries({ overview, node, review, rejected }));
const main = document.querySelector("main");
let leave;

function show() {
  const [path, query] = location.hash.slice(1).split("?");
  const name = views.has(path) ? path : "overview";
  leave?.abort();
  leave = new AbortController();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  main.replaceChildren(...views.get(name)(new URLSearchParams(query), leave.signal));
  document.title = `${main.querySelector("h1").textContent} – Corvid`;
}

addEventListener("hashchange", () => {
  show();
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
});

const root = document.documentElement.dataset;
root.theme = localStorage.getItem("corvid theme") ?? "";
document.querySelector("#theme").addEventListener("click", () => {
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  localStorage.setItem("corvid theme", root.theme);
});

show();
