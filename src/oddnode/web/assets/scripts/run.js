// What holds for the whole run. `app.js` fills both before anything is drawn.

/** The facts from `about()`. */
export const about = {};

/**
 * The report's own file, or the review server. Both answer the same questions:
 *   about(), overview(), index(), words(), byId(), standing()
 *   nodes(positions) -> rows
 *   node(id, most), group(number, most) -> {members, details, events, links}, or null
 * Only the server is `live`, and has queue() and ask(question, body).
 */
export const source = {};
