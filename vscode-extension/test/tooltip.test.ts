import assert from "node:assert/strict";
import { test } from "node:test";
import type { Budget, Snapshot } from "../src/protocol";
import { renderTooltip } from "../src/render/tooltip";
import { HOSTILE, limit, minutesFromNow, NOW, session, snapshot } from "./samples";

function words(shown: Snapshot, now = NOW): string {
  return renderTooltip(shown, now)
    .replace(/<[^>]+>|&e[mn]sp;/g, " ")
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)))
    .replace(/\s+/g, " ");
}

test("gives the title, the place and the server's details", () => {
  const text = words(snapshot([session()]));
  assert.match(text, /Fix the cart total \$\(pulse\) Robot · working · shop · main/);
  assert.match(text, /Context 50,000 of 100,000 tokens/);
});

test("gives the age of a session whose log is written late", () => {
  const template = "{ago} · saved late";
  const asOf = { before: template, after: template, deadline: null, since: minutesFromNow(-3) };
  const late = (id: string) => session({ id, text: { asOf } });
  const text = words(snapshot([late("a:1"), late("a:2")]));
  assert.match(text, /As of 3m ago · saved late/);
  assert.match(text, /Other sessions .* working · 3m ago/);
});

test("lists the largest parts of the context, where the server knows them", () => {
  const largestParts = [
    { label: "system prompt", value: "~20k" },
    { label: "cart.py", value: "~4.9k" },
  ];
  const text = words(snapshot([session({ text: { largestParts } })]));
  assert.match(text, /Largest parts ~20k system prompt ~4\.9k cart\.py/);
  assert.doesNotMatch(words(snapshot([session()])), /Largest/);
});

test("lists other sessions, and the subagents of the focus alone", () => {
  const text = words(
    snapshot([
      session(),
      session({ id: "robot:a", title: "Own child", parent: session().id }),
      session({ id: "robot:b", title: "Neighbour", state: "waiting" }),
      session({ id: "robot:c", title: "Far child", parent: "robot:b" }),
    ]),
  );
  assert.match(text, /↳ Own child .* \$\(bell-dot\) Neighbour Robot 50% waiting/);
  assert.doesNotMatch(text, /Far child/);
});

test("counts the sessions that do not fit", () => {
  const many = Array.from({ length: 12 }, (_, n) => session({ id: `robot:${n}` }));
  assert.match(words(snapshot(many)), /and 3 more/);
});

const LIMIT = {
  id: "robot",
  name: null,
  windowMinutes: 300,
  usedPercent: 13,
  resetsAt: minutesFromNow(90),
  seenAt: minutesFromNow(-3),
};

test("a rate limit ages with the clock, with no new snapshot", () => {
  const timing = {
    before: "ends in {left}, seen {ago}",
    after: "ended, seen {ago}",
    deadline: LIMIT.resetsAt,
    since: LIMIT.seenAt,
  };
  const text = { label: "Quota", used: "13% gone", timing };
  const shown = snapshot([session({ rateLimits: [{ ...LIMIT, text }] })]);
  assert.match(words(shown), /Quota 13% gone · ends in 1h 30m, seen 3m ago/);
  assert.match(words(shown, NOW + 117 * 60_000), /Quota 13% gone · ended, seen 2h ago/);
});

test("an account's limit has its pace and its age, with no session", () => {
  const shown = { ...snapshot([]), limits: [limit("robot", 91, true)] };
  assert.match(words(shown), /robot 5h 91% \+22%\/h resets 12:48 seen 3m ago/);
});

test("a rate limit that an older server has not worded is left out", () => {
  assert.equal(words(snapshot([session({ rateLimits: [LIMIT] })])), words(snapshot([session()])));
});

test("nothing from a log becomes markup", () => {
  const hostile = (id: string) =>
    session({
      id,
      title: HOSTILE,
      project: HOSTILE,
      branch: HOSTILE,
      text: {
        details: [{ label: HOSTILE, value: HOSTILE }],
        largestParts: [{ label: HOSTILE, value: HOSTILE }],
      },
    });
  const markdown = renderTooltip(snapshot([hostile("robot:a"), hostile("robot:b")]), NOW);
  for (const syntax of ["$(zap)", "[run]", "<img", "**", "`", "|", "www.", "\n#"]) {
    assert.ok(!markdown.includes(syntax), syntax);
  }
});

test("gives the plan, and the whole of a call that waits, as text", () => {
  const doing = { kind: "call" as const, text: `${"echo a; ".repeat(12)}<b>rm -rf build</b>` };
  const text = { activity: `needs permission: ${doing.text}`, plan: "2 of 5 · Fix the total" };
  const waiting = session({ state: "waiting", doing, text });
  assert.ok(words(snapshot([waiting])).includes(doing.text));
  assert.match(words(snapshot([waiting])), /Plan 2 of 5 · Fix the total/);
  const beside = snapshot([session(), { ...waiting, id: "robot:other" }]);
  assert.match(words(beside), /(echo a; ){6}echo a;…/);
});

test("gives each budget a row, in which the currency's symbol stays text", () => {
  const budget: Budget = {
    period: "day",
    limitUsd: 50,
    spentUsd: 45,
    unpricedRequests: 0,
    usedPercent: 90,
    usdPerHour: 5,
    usdPerDay: null,
    startsAt: minutesFromNow(-600),
    resetsAt: minutesFromNow(840),
    exhaustsAt: minutesFromNow(60),
    level: "warn",
    text: { label: "Day budget", spent: "<i>45.00 of <i>50", outlook: "out at 11:00" },
  };
  const text = words({ ...snapshot([session()]), budgets: [budget] });
  assert.match(text, /Day budget <i>45.00 of <i>50 out at 11:00/);
});
