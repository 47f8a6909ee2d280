// Sends requests to the server, and prompts for a token after a 401 response.

import { getById } from "./dom.js";

const NETWORK_ERROR_MESSAGE = "The request could not be sent. If a file has changed since you " +
  "chose it, choose it again. Otherwise check the connection.";

let token = "";

/** Return the parsed response body. After any failure it has `errors`, like a 422 response. */
export async function postRequest(route, body, signal) {
  const sentToken = token;
  // The URL is relative, so the page works behind a path prefix.
  const response = await sendRequest(`workbench/${route}`, body, signal).catch(() => null);
  if (!response) return buildErrorResponse(NETWORK_ERROR_MESSAGE);
  if (response.status === 401) {
    if (token === sentToken) await promptForToken();
    return postRequest(route, body, signal);
  }
  const json = await response.json().catch(() => null); // a proxy's error page is not JSON
  if (json && (response.ok || json.errors)) return json;
  return buildErrorResponse(json?.detail ?? `No usable reply came (status ${response.status}).`);
}

export function postForm(route, entries, signal) {
  const body = new FormData();
  for (const [name, value] of entries) body.append(name, value);
  return postRequest(route, body, signal);
}

function sendRequest(url, body, signal) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body instanceof FormData) return fetch(url, { method: "POST", body, headers, signal });
  headers["Content-Type"] = "application/json";
  return fetch(url, { method: "POST", body: JSON.stringify(body), headers, signal });
}

function buildErrorResponse(detail) {
  return { errors: [{ pointer: "#", detail }] };
}

async function promptForToken() {
  const previousFocus = document.activeElement;
  getById("token-form").hidden = false;
  getById("token-error").textContent =
    token ? "That token was not accepted." : "This service needs a token.";
  getById("token").focus();
  getById("token").select();
  await new Promise((resolve) => {
    getById("token-form").addEventListener("submit", resolve, { once: true });
  });
  previousFocus.focus();
}

getById("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  // Tokens are printable ASCII, and fetch would throw on other characters in a header.
  token = getById("token").value.trim().replace(/[^!-~]/g, "?");
  getById("token-form").hidden = true;
});
