// Everything on the page is built from nodes and text, so that an id is never read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== undefined && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text) => html("p", { class: "note", role: "status" }, text);
export const problem = (text) => html("p", { class: "problem", role: "alert" }, text);
export const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), children);

export const nodeHref = (id) => `#node?${new URLSearchParams({ id })}`;
export const nodeLink = (id) => html("a", { class: "id", href: nodeHref(id) }, id);
export const moment = (time) => html("time", { datetime: time }, `${time.slice(0, 19).replace("T", " ")} UTC`);

const compactly = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const compact = (x) => compactly.format(x);
export const whole = (x) => Math.round(x).toLocaleString("en");
export const percent = (x) => `${(100 * x).toFixed(1)}%`;

export function table(headings, body) {
  const head = html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), body));
}

export const row = (...cells) => html("tr", {}, cells.map((cell) => (cell?.tagName === "TD" ? cell : html("td", {}, cell))));

// A legend tells lines apart by their dashes as well as their colours.
export function legend(entries) {
  const swatch = (style) => svg("svg", { width: 26, height: 8, "aria-hidden": "true" }, svg("path", { class: `line ${style}`, d: "M0 4h26" }));
  return html("ul", { class: "legend" }, entries.map(([style, ...label]) => html("li", {}, swatch(style), label)));
}

// attempt runs work, and shows a failure in a place, with a way to try again.
export async function attempt(place, work) {
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    const retry = () => {
      place.replaceChildren(note("Loading…"));
      attempt(place, work);
    };
    place.replaceChildren(problem(error.message), html("button", { type: "button", onclick: retry }, "Try again"));
  }
}

// pagedTable lists what fetchPage returns, as rows and the next cursor, a page at a time.
export function pagedTable(headings, emptyText, fetchPage) {
  const body = html("tbody");
  const listing = table(headings, body);
  const foot = html("div");
  const load = (cursor) => {
    foot.replaceChildren(note("Loading…"));
    return attempt(foot, async () => {
      const { rows, next } = await fetchPage(cursor);
      body.append(...rows);
      listing.hidden = body.children.length === 0;
      const more = async () => {
        const shown = body.children.length;
        await load(next);
        (body.children[shown]?.querySelector("a") ?? foot.querySelector("button"))?.focus();
      };
      if (next) foot.replaceChildren(html("button", { type: "button", onclick: more }, "Show earlier ones"));
      else foot.replaceChildren(listing.hidden ? note(emptyText) : "");
    });
  };
  listing.hidden = true;
  load();
  return html("section", { class: "card" }, listing, foot);
}
