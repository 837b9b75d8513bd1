// All that the reader chooses lives in the URL, so Back, reload and a shared link restore it:
// #start=SECONDS&end=SECONDS&device=8,0&party=TITLE&op=read&sort=TABLE:-COLUMN&request=ID&wait=ID

const stateListeners = [];

export const readState = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

// Returns the fragment of the present state with some changes. A null or empty value drops its key.
export function stateLink(changes) {
  const state = readState();
  for (const [key, value] of Object.entries(changes)) {
    state.delete(key);
    for (const each of [value].flat()) if (each) state.append(key, each);
  }
  return `#${state}`.replace(/%2C|%3A/g, decodeURIComponent);
}

export function announceState() {
  for (const listener of stateListeners) listener(readState());
}

export function changeState(changes) {
  const link = stateLink(changes);
  if (link === (location.hash || "#")) return;
  history.pushState(null, "", link);
  announceState();
}

export const onState = (listener) => stateListeners.push(listener);
