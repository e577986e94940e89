// The view of one session: its reader, with how to continue it, what it was told, and the answer to a Why.

function continuing(session) {
  const own = (name) => name === session.harness && session.has_transcript;
  const names = [...known.harnesses].sort((a, b) => own(b) - own(a) || session.installed.includes(b) - session.installed.includes(a));
  const row = (name) => {
    const command = `aimem run --session ${/^[\w.-]+$/.test(session.short_id) ? session.short_id : `'${session.short_id.replaceAll("'", "'\\''")}'`} ${name}`;
    const code = el("code", command), select = () => getSelection().selectAllChildren(code);
    const copy = () => (navigator.clipboard ? navigator.clipboard.writeText(command).then(() => notify("Copied."), select) : select());
    const note = [own(name) ? "resumes it" : "hears its story", !session.installed.includes(name) && "not installed"];
    return el("li", code, dotted(...note), Object.assign(button("Copy", copy), { ariaLabel: `Copy the command for ${harnessName(name)}` }));
  };
  return el("ul.rows", names.map(row));
}

function toldTo({ told, times_told, zone }) {
  const lost = times_told - told.length;
  return [
    !times_told && el("p.origin", "aimem told this session nothing."),
    lost > 0 && el("p.origin", `${capital(plural(lost, "text"))} that it was told ${lost > 1 ? "are" : "is"} not kept: a side line's news, an old text, or one from before a forget.`),
    told.length > 0 && el("p.origin", `Word for word. Its times are in ${zone}.`), told.map((text) => el("pre", text)),
  ];
}

// What `why` found, just above the edit.
async function whyNode(project, q, at) {
  const { answers } = await api("why", { project, q }), answer = answers.find((one) => one.id.startsWith(at));
  const others = answers.filter((one) => one !== answer).map((one) => el("li", el("a", { href: to("session", { project, id: one.id, at: one.id, why: q }) }, one.session_title ?? "Untitled session"), el("span.origin", one.basis), when(one.time)));
  const facts = answer && { Match: capital(answer.basis) + ".", Asked: answer.request, Reason: answer.reason, Dropped: answer.tried.join("\n") };
  return answer && el(
    "section.panel.why", el("h2", "Why ", el("code", q)),
    el("dl", Object.entries(facts).map(([name, text]) => text && [el("dt", name), el("dd.text", withCode(text))])),
    others.length > 0 && [el("h3", "Also"), el("ul.rows", others)],
  );
}

async function sessionView({ project, id, at = "start", why }) {
  const session = await api("session", { project, id });
  if (!projectOf(session.project)) await loadProjects();
  if (projectOf(session.project) !== projectOf(project)) return { redirect: to("session", { project: session.project, id, at, why }) };
  const source = { project: session.project, harness: session.harness, session: session.session }, here = { project, id: session.session };
  const read = await reader(source, at), [turns, because] = await Promise.all([outline(source, read.turn), why && whyNode(project, why, at)]);
  if (because) (read.anchor.closest(".run") ?? read.anchor).before(because);
  const line = workstreamsOf(project).find(([id]) => id === session.workstream), title = session.title || "Untitled session";
  const jump = (label, at) => el("a", { href: to("session", { ...here, at }) }, label);
  const [start, end] = [jump("Start", "start"), jump("End", "end")];
  const openers = () => read.items().filter((node) => node.item.turn), isAbove = (node) => node.getBoundingClientRect().top < innerHeight / 3;
  const step = (by) => {
    const tops = openers().filter((node) => by * (node.getBoundingClientRect().top - parseFloat(getComputedStyle(node).scrollMarginTop)) > 4);
    const node = by > 0 ? tops[0] : tops.at(-1);
    if (node) return node.scrollIntoView(), node.focus({ preventScroll: true });
    const edge = openers().at(by > 0 ? -1 : 0)?.item.turn, unloaded = edge ? edge + by : read.turn + (by > 0);
    [...turns.querySelectorAll("a")].find((link) => link.turn === unloaded)?.click();
  };
  const forgetSession = button("Forget the session…", () => askToForget(project, "session", session.session, () => go("sessions", { project })), ".quiet.whole");
  const inView = () => read.items().find((node) => node.getBoundingClientRect().bottom > 60);
  const toOutline = () => ($("side").classList.add("open"), (turns.querySelector("[aria-current]") ?? turns.querySelector("a"))?.focus());
  const fromOutline = () => $("side").classList.contains("open") && ($("side").classList.remove("open"), inView()?.focus({ preventScroll: true }));
  const turnsButton = button("Turns", toOutline, ".quiet");
  const [began, ended] = [session.started_at, session.updated_at].map(momentOf), isOneDay = dateOf(session.started_at) === dateOf(session.updated_at);
  const bar = el(".bar", el("b", withCode(title)), forgetText(project, "", ".quiet", (gone) => redrawNear(inView()?.item, gone)), forgetSession, el("span.jumps", turnsButton, start, end));
  const nodes = [
    heading(withCode(title)),
    el(".meta", session.status !== "done" && chip(session.status, session.status), dotted(harnessName(session.harness), session.branch, plural(session.events, "event"), began === ended ? began : `${began} to ${isOneDay ? hourOf(session.updated_at) : ended}`),
      line && el("a.origin", { href: to("timeline", { project, workstream: line[0] }) }, `Workstream ${line[1]}`)),
    el(".about", el("details.panel", el("summary", "Continue it"), continuing(session)), el("details.panel", el("summary", "What it was told"), toldTo(session))),
    bar, read.nodes,
  ];
  const scrolled = () => {
    turns.mark(openers().findLast(isAbove)?.item.turn ?? read.turn);
    bar.classList.toggle("stuck", bar.getBoundingClientRect().top < 1);
  };
  return {
    nodes, title, side: turns, scrolled, shown: () => (read.shown(), because?.scrollIntoView(), scrolled()),
    refresh: read.follow,
    keys: { Home: () => start.click(), End: () => end.click(), j: () => step(1), k: () => step(-1), t: toOutline, Escape: fromOutline },
  };
}
