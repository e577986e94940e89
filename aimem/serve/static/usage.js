// The usage bars that stand beside every view.

function gauge(name, percent, level, note, elapsed) {
  const filled = el(`span.fill.${level ?? "low"}`), tick = elapsed == null ? null : el("span.tick", { title: "How much of the window has passed" });
  filled.style.width = `${Math.min(percent ?? 0, 100)}%`;
  if (tick) tick.style.left = `${Math.min(elapsed, 99)}%`;
  const figure = percent == null ? "" : `${Math.round(percent)}%`;
  return el(".gauge", el(".row", el("span", name), el("b", figure)), percent != null && el(".track", filled, tick), el("small", note));
}

// A length of time in its two largest units: "1 d 12 h".
function span(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  const parts = [[Math.floor(minutes / 1440), "d"], [Math.floor(minutes / 60) % 24, "h"], [minutes % 60, "min"]];
  const first = parts.findIndex(([number]) => number);
  return parts.slice(first, first + 2).filter(([number]) => number).map((part) => part.join(" ")).join(" ");
}

// The shortest of each thing's labels that no other thing has.
function apart(things, labelsOf) {
  const labels = things.map((thing) => labelsOf(thing).map((parts) => parts.filter(Boolean).join(" · ")));
  return labels.map((own) => own.find((label) => labels.every((other) => other === own || !other.includes(label))) ?? own.at(-1));
}

function quotaBars(quotas) {
  const names = apart(quotas, (quota) => {
    const parts = [harnessName(quota.harness), quota.account !== "default" && quota.account, !["all", quota.harness].includes(quota.limit) && quota.limit, quota.window_seconds && span(quota.window_seconds)];
    return [parts, [...parts, quota.source]];
  });
  return quotas.map((quota, at) => {
    const notes = [quota.pace_label, quota.resets_at && `resets in ${span((new Date(quota.resets_at) - Date.now()) / 1000)}`, quota.stale && `read ${age(quota.observed_at)}`];
    return gauge(names[at], quota.used_percent, quota.level, quota.expired ? "No reading since it reset" : notes.filter(Boolean).join(", "), quota.elapsed_percent);
  });
}

function runBars(runs) {
  const names = apart(runs, (run) => {
    const parts = [harnessName(run.harness), run.project, run.workstream !== "default" && run.workstream];
    return [parts, [...parts, run.worktree.split("/").at(-1)], [...parts, run.worktree]];
  });
  return runs.map((run, at) => {
    const notes = [run.state, run.context.tokens && `${run.context.tokens.toLocaleString()} tokens of context`];
    return gauge(names[at], run.context.used_percent, "low", notes.filter(Boolean).join(", "));
  });
}

function usage(status) {
  const spend = Object.entries(status.spend ?? {}).map(([name, { tokens, daily_tokens }]) =>
    gauge(name === "llm" ? "Language model" : "Embeddings", daily_tokens ? (100 * tokens) / daily_tokens : null, "low", plural(tokens, "token")));
  const unread = el("small", withCode("No readings yet. Codex gives them as it works, and so does Claude Code under `aimem run`."));
  const groups = { Quotas: quotaBars(status.quotas), Running: runBars(status.runs), "aimem's spend today": spend };
  return Object.entries(groups).map(([title, bars], at) => (bars.length || !at) && el(bars.length ? "section" : "section.unread", el("h2", title), bars.length ? bars : unread));
}
