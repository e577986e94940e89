// What the views are made of. Stored text only ever becomes text nodes.

const token = new URLSearchParams(location.search).get("token");
const known = { projects: [], harnesses: [] };

async function api(name, given = {}, method = "GET") {
  const query = method === "GET" ? "?" + new URLSearchParams(Object.entries(given).filter(([, v]) => v != null)) : "";
  const options = { method, headers: { Authorization: `Bearer ${token}` }, body: query ? null : JSON.stringify(given) };
  const response = await fetch(`api/${name}${query}`, options).catch(() => {
    throw new Error("The server does not answer.\nStart it again with `aimem serve`.");
  });
  const reply = await response.json().catch(() => ({ error: "The server failed.\nIts terminal has the reason." }));
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// el("a.chip", { href }, "text", child)
function el(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  for (const item of rest.flat(3)) {
    if (item instanceof Node || typeof item === "string") node.append(item);
    else if (item) Object.assign(node, item);
  }
  return node;
}

const to = (view, given) => `#${view}?${new URLSearchParams(Object.entries(given).filter(([, v]) => v != null))}`;
const withCode = (text) => text.split("`").map((piece, at) => (at % 2 ? el("code", piece) : piece));
const empty = (title, hint) => el(".empty", el("h2", title), el("p", withCode(hint)));
const heading = (title, ...tools) => el(".heading", el("h1", title), el(".tools", tools));
const projectName = (id) => known.projects.find((project) => project.id === id)?.name ?? "all projects";
const plural = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => ({ opencode: "OpenCode", omp: "OMP" })[text] ?? text[0].toUpperCase() + text.slice(1);

function age(time) {
  const minutes = (Date.now() - new Date(time)) / 60000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

const when = (time) => el("time", { dateTime: time, title: new Date(time).toLocaleString() }, age(time));

function choice(label, options, value, change) {
  const select = el("select", options.map(([id, name]) => el("option", { value: id }, name)));
  return Object.assign(select, { value, ariaLabel: label, onchange: () => change(select.value) });
}

function typeOf(item) {
  if (item.type === "page") return ["page", capital(item.kind)];
  if (item.failed) return ["failure", item.note === "quota" ? "Quota" : "Failed"];
  if (item.kind === "message") return item.role === "user" ? ["request", "Request"] : ["reply", item.role === "subagent" ? "Report" : "Reply"];
  if (item.kind === "tool_call") return ["tool", { shell: "Command", edit: "Edit", read: "Read", todo: "To-dos" }[item.action] ?? item.tool];
  return ["tool", item.kind === "tool_result" ? "Output" : item.label];
}

function marked(text, marks = []) {
  const letters = [...text], pieces = [];
  let done = 0;
  for (const [start, end] of marks) {
    pieces.push(letters.slice(done, start).join(""), el("mark", letters.slice(start, end).join("")));
    done = end;
  }
  return [...pieces, letters.slice(done).join("")];
}

// Markdown's signs and the citations only get in the way on one line.
const unmarked = (piece) => (piece instanceof Node ? piece : piece.replace(/ `[0-9a-f]{10}`|#+ |\*\*|\[\[|\]\]|`/g, ""));

function textOf(item, whole) {
  const isTool = item.type === "event" && !["message", "compaction", "annotation"].includes(item.kind);
  const text = el(isTool ? ".text.mono" : ".text", marked(item.text, item.marks).map((piece) => (item.type === "page" ? unmarked(piece) : piece)));
  if (whole || (item.text.length < 420 && item.text.split("\n").length < 6)) return text;
  text.classList.add("folded");
  const more = el("button.quiet", { type: "button" }, "Show more");
  more.onclick = () => (more.textContent = text.classList.toggle("folded") ? "Show more" : "Show less");
  return [text, more];
}

function card(item, { origin = true, whole = false } = {}) {
  const [type, name] = typeOf(item), isPage = item.type === "page";
  const href = isPage ? to("page", { project: item.project, path: item.path }) : to("record", { project: item.project, id: item.id });
  const notes = [origin && projectName(item.project), origin && item.harness, item.session_title, item.branch, item.teammate && `by ${item.teammate}`, item.undone && "undone", item.status === "waiting" && "waits for you"];
  return el(
    `article.card.${type}`,
    el(".meta", el("span.chip", name), el("span.origin", notes.filter(Boolean).join(" · ")), el("a.when", { href }, when(item.time))),
    isPage && item.kind !== "rule" && el("h3", el("a", { href }, withCode(item.title))),
    textOf(item, whole),
    item.files_since && el(".origin", item.files_since),
  );
}

// One stretch for each change of session, with runs of tool calls folded away.
function legs(events, anchor) {
  const made = [];
  let leg, steps;
  for (const event of events) {
    if (leg?.session !== event.session) {
      const title = el("h2", capital(event.harness), el("span.origin", new Date(event.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })));
      made.push((leg = el("section.leg", { session: event.session }, title)));
      steps = null;
    }
    const isAnchor = Boolean(anchor) && event.id.startsWith(anchor), node = card(event, { origin: false, whole: isAnchor });
    node.classList.toggle("anchor", isAnchor);
    if (!event.kind.startsWith("tool_")) {
      leg.append(node);
      steps = null;
      continue;
    }
    if (!steps) leg.append((steps = el("details", { calls: 0, failures: 0 }, el("summary"))));
    steps.calls += event.kind === "tool_call";
    steps.failures += Boolean(event.failed);
    steps.firstChild.textContent = plural(steps.calls || 1, "tool call") + (steps.failures ? `, ${steps.failures} failed` : "");
    steps.open ||= isAnchor;
    steps.append(node);
  }
  return made;
}

function bar(name, percent, level, note, elapsed) {
  const fill = el(`span.fill.${level ?? "low"}`), tick = elapsed == null ? null : el("span.tick", { title: "How much of the window has passed" });
  fill.style.width = `${Math.min(percent ?? 0, 100)}%`;
  if (tick) tick.style.left = `${Math.min(elapsed, 99)}%`;
  const figure = percent == null ? "" : `${Math.round(percent)}%`;
  return el(".gauge", el(".row", el("span", name), el("b", figure)), percent != null && el(".track", fill, tick), el("small", note));
}

function usage(status) {
  const span = (seconds) => (seconds >= 86400 ? `${Math.round(seconds / 86400)} d` : seconds >= 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.ceil(seconds / 60)} min`);
  const quotas = status.quotas.map((quota) => {
    const name = [capital(quota.harness), !["all", quota.harness].includes(quota.limit) && quota.limit, quota.window_seconds && span(quota.window_seconds)];
    const notes = [quota.pace_label, quota.resets_at && `resets in ${span((new Date(quota.resets_at) - Date.now()) / 1000)}`, quota.stale && `read ${age(quota.observed_at)}`];
    return bar(name.filter(Boolean).join(" · "), quota.used_percent, quota.level, quota.expired ? "No reading since it reset" : notes.filter(Boolean).join(", "), quota.elapsed_percent);
  });
  const runs = status.runs.map((run) => {
    const notes = [run.state, run.context.tokens && `${run.context.tokens.toLocaleString()} tokens of context`];
    return bar(`${capital(run.harness)} · ${run.project}`, run.context.used_percent, "low", notes.filter(Boolean).join(", "));
  });
  const spend = Object.entries(status.spend ?? {}).map(([name, { tokens, daily_tokens }]) =>
    bar(name === "llm" ? "Language model" : "Embeddings", daily_tokens ? (100 * tokens) / daily_tokens : null, "low", plural(tokens, "token")));
  return [
    el("h2", "Quotas"),
    quotas.length ? quotas : el("small", withCode("No readings yet. Codex gives them as it works, and so does Claude Code under `aimem run`.")),
    runs.length > 0 && [el("h2", "Running"), runs],
    spend.length > 0 && [el("h2", "aimem's spend today"), spend],
  ];
}
