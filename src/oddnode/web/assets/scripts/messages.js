// Telling the user something: in passing, or until it no longer holds.

import { fill, find, html } from "./dom.js";

let timer;

export function say(text) {
  fill(find("#message"), text);
  clearTimeout(timer);
  timer = setTimeout(() => fill(find("#message")), 4000);
}

/** A notice that stays until it is withdrawn, or closed with its button. There is one for each `topic`. */
export function warn(topic, text, button = "Close", act = () => {}) {
  withdraw(topic);
  function onclick() {
    withdraw(topic);
    act();
  }
  find("#notices").append(html("div", { id: topic }, html("p", text), html("button", { onclick }, button)));
}

export const withdraw = (topic) => find(`#notices #${topic}`)?.remove();
