// The token lasts as long as the tab.
const stored = "corvid token";
let asking;

function askForToken() {
  const dialog = document.querySelector("dialog");
  asking ??= new Promise((resolve, reject) => {
    const input = dialog.querySelector("input");
    dialog.querySelector("#token-note").textContent = sessionStorage.getItem(stored) ? "That token was refused." : "It was started with --token.";
    dialog.onclose = () => {
      // A header can carry only printable ASCII, so any other token is simply a wrong one.
      const token = input.value.trim().replace(/[^ -~]/g, "?");
      asking = undefined;
      input.value = "";
      if (!token) return reject(new Error("This server shows nothing without its token."));
      sessionStorage.setItem(stored, token);
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

async function call(target, options) {
  const token = sessionStorage.getItem(stored);
  let response;
  try {
    response = await fetch(target, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Check that corvid serve is running.");
  }
  if (response.status === 401) {
    if (token === sessionStorage.getItem(stored)) await askForToken();
    return call(target, options);
  }
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(`The server answered ${response.status}: ${problem.detail ?? response.statusText}`), { status: response.status });
}

export function get(route, query, signal) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return call(`v1/${route}?${new URLSearchParams(given)}`, { signal });
}

export const post = (route, body) => call(`v1/${route}`, { method: "POST", body: JSON.stringify(body) });
