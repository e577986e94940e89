// What the views are made of. Stored text only ever becomes text nodes, or HTML that the server has escaped.

const token = new URLSearchParams(location.search).get("token");
const known = { projects: [], harnesses: [] };
const $ = (id) => document.getElementById(id);

async function api(name, given = {}, method = "GET") {
  const sent = Object.entries(given).filter(([, value]) => value != null), isGet = method === "GET";
  const options = { method, headers: { Authorization: `Bearer ${token}` }, body: isGet ? null : JSON.stringify(Object.fromEntries(sent)) };
  const response = await fetch(`api/${name}${isGet ? "?" + new URLSearchParams(sent) : ""}`, options).catch(() => {
    throw Object.assign(new Error("The server does not answer.\nStart it again with `aimem serve`. This page then goes on by itself."), { isPassing: true });
  });
  const reply = await response.json().catch(() => ({ error: "The server failed.\nIts terminal has the reason." }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { reason: reply.reason, isPassing: response.status > 500 });
  return reply;
}

// el("a.chip", { href }, "text", child). What is false or missing is left out.
function el(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  for (const item of rest.flat(4)) {
    if (item instanceof Node || typeof item === "string") node.append(item);
    else for (const [name, value] of Object.entries(item || {})) name.startsWith("on") ? node.addEventListener(name.slice(2), value) : (node[name] = value);
  }
  return node;
}

const fill = (node, ...parts) => node.replaceChildren(...el("", parts).childNodes);
const to = (view, given) => `#${view}?${new URLSearchParams(Object.entries(given).filter(([, value]) => value))}`;
const go = (view, given) => (location.hash = to(view, given));
const withCode = (text) => text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? el("code", piece) : piece));
const empty = (title, hint) => el(".empty", el("h2", title), el("p", withCode(hint)));
const heading = (title, ...tools) => el(".heading", el("h1", title), el(".tools", tools));
const panel = (title, count, ...body) => el("section.panel", el("h2", title, count != null && el("span.origin", count.toLocaleString())), body);
const button = (label, onclick, kind = "") => el(`button${kind}`, { type: "button", onclick }, label);
const chip = (text, kind = "") => text && el(`span.chip${kind && "." + kind}`, text);
const dotted = (...notes) => el("span.origin", notes.filter(Boolean).join(" · "));
const projectOf = (id) => known.projects.find((project) => project.ids.includes(id));
const projectName = (id) => projectOf(id)?.name ?? "all projects";
const workstreamsOf = (id) => projectOf(id)?.workstreams.map(({ id, name }) => [id, name]) ?? [];
const plural = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => text.replace(/^[a-z](?=[a-z']*(?:[ ,]|$))/, (letter) => letter.toUpperCase()); // Not of a path.
const HARNESS_NAMES = {
  claude: "Claude Code", opencode: "OpenCode", omp: "OMP", gemini: "Gemini CLI", copilot: "Copilot CLI", kimi: "Kimi Code", qwen: "Qwen Code",
};
const harnessName = (name) => HARNESS_NAMES[name] ?? capital(name);
const START = "Start an agent with `aimem run claude`, or bring in your past sessions with `aimem import`.";

// Every time is shown in the browser's own zone.
const dateOf = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
const hourOf = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });
const momentOf = (time) => `${dateOf(time)}, ${hourOf(time)}`;
const timeNode = (time, text, kind = "") => el(`time${kind}`, { dateTime: time, title: new Date(time).toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" }) }, text);
const when = (time) => timeNode(time, age(time), ".age");

function age(time) {
  const minutes = (Date.now() - new Date(time)) / 60000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : dateOf(time);
}

function choice(label, options, value, change) {
  const select = el("select", options.map(([id, name]) => el("option", { value: id }, name)));
  return Object.assign(select, { value, ariaLabel: label, onchange: () => change(select.value) });
}

// A button that loads more, and presses itself as it comes near the screen. `load` says whether there is still more.
function loader(label, load) {
  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && more.click(), { rootMargin: "600px" });
  let isLoading = false;
  const more = button(label, async () => {
    if (isLoading) return;
    isLoading = true;
    try {
      more.hidden = !(await load());
      watcher.unobserve(more);
      if (more.isConnected) watcher.observe(more);
    } catch (error) {
      notify(error.message);
    }
    isLoading = false;
  }, ".loader");
  watcher.observe(more);
  return more;
}

// A long text shows its start. `fetchRest` completes one that came cut.
function foldable(node, fetchRest) {
  node.classList.add("folded");
  const more = button("Show more", async () => {
    await fetchRest?.().then(() => (fetchRest = null), (error) => notify(error.message));
    more.textContent = node.classList.toggle("folded") ? "Show more" : "Show less";
  }, ".quiet.unfold");
  return [node, more];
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

// Markdown's signs and the citations that end its lines only get in the way in a card.
const unmarked = (piece) => (piece instanceof Node ? piece : piece.replace(/ `[0-9a-f]{10}`(?=$| - |\n)|#+ |\*\*|\[\[|\]\]|`/g, ""));

function textOf(item) {
  const isTool = item.type === "event" && !["message", "compaction", "annotation"].includes(item.kind);
  const text = el(isTool ? ".text.mono" : ".text", marked(item.text, item.marks).map((piece) => (item.type === "page" ? unmarked(piece) : piece)));
  if (item.text.length < 420 && item.text.split("\n").length < 6) return text;
  const rest = async () => fill(text, (await api("record", { project: item.project, id: item.id })).events[0].text);
  return foldable(text, item.is_cut ? rest : null);
}

// A page of _global opens without changing the project.
const pageLink = (page, project) => to("page", { project: page.project === "global" ? project : page.project, path: page.address ?? page.path });
const eventLink = (project, id) => to("session", { project, id, at: id });

// A click anywhere on a card opens it, unless it selects text.
function card(item, project) {
  const [type, name] = typeOf(item), isPage = item.type === "page", href = isPage ? pageLink(item, project) : eventLink(item.project, item.id);
  const origin = dotted(projectName(item.project), item.harness && harnessName(item.harness), item.branch, item.teammate && `by ${item.teammate}`, item.undone && "undone", item.status === "waiting" && "waits for you");
  const title = isPage ? item.kind !== "rule" && item.title : item.session_title;
  const onclick = (event) => event.target.closest("a, button") || String(getSelection()) || (location.hash = href);
  return el(
    `article.card.opens.${type}`, { onclick },
    el(".meta", chip(name), origin, el("a.when", { href, ariaLabel: `Open this ${name.toLowerCase()}, of ${momentOf(item.time)}` }, when(item.time))),
    title && el("h3", el("a", { href }, withCode(title))),
    textOf(item),
    item.files_since && el(".origin", item.files_since),
  );
}
