// The console's page. All that comes from the session is set as text, never as markup.

const CONTROLS = ["pause", "recalibrate", "recentre", "instructions", "note", "end"];
const TRAIL = 15, FULL_BAR_MS = 2000;  // gaze comes about 20 times a second
const DOUBLE_CLICK_MS = 500, DOUBLE_CLICK_PX = 10;
const line = new WebSocket(`ws://${location.host}/live${location.search}`);
const state = { screen: [36, 27], scene: null, following: [], choices: [], status: null, waiting: [], outcomes: [], to_come: [] };
let trail = [], endAsked = null, lastClick = null;
let writing = "draft" in sessionStorage;  // a note outlives a reload

const isLive = () => line.readyState === WebSocket.OPEN;
const inTrial = () => state.choices === null;
const offered = (control) => isLive() && !state.ended && (inTrial() || state.choices.includes(`console:${control}`));
const allowsForOffset = () => typeof state.offset_deg === "number";  // fixation control does
const isWords = (shape) => shape.audience === "experimenter";
const isMenu = () => !inTrial() && state.scene?.shapes.some((shape) => shape.audience === "waiting");

function send(message) {
  if (isLive()) line.send(JSON.stringify(message));
}

function drawScreen() {
  const painter = new Painter(byId("screen"), state.screen, state.screen, state.status?.background ?? [128, 128, 128]);
  state.scene?.shapes.filter((shape) => !isWords(shape)).forEach((shape) => painter.shape(shape));
  if (state.scene?.follows) state.following.forEach((shape) => painter.shape(shape));
  Object.values(state.scene?.aois ?? {}).forEach((box) => painter.aoi({ box }));
  painter.path(trail, "#d55e00", 1.5);
  if (trail.at(-1)) painter.dot(trail.at(-1), 5, "#d55e00");
}

function showDwell(totals) {
  const names = Object.keys(state.scene?.aois ?? {});
  byId("dwell").replaceChildren(...names.slice(0, 14).flatMap((name, n) => [
    element("span", name.replaceAll("_", " ")),
    Object.assign(element("progress", ""), { max: Math.max(FULL_BAR_MS, ...totals), value: totals[n] ?? 0 }),
    element("small", `${totals[n] ?? 0} ms`),
  ]));
}

// However the editor is left, what was typed is kept.
function saveNote() {
  if (!isLive()) return;
  send({ note: byId("text").value });
  [writing, byId("text").value] = [false, ""];
  sessionStorage.removeItem("draft");
  showControls();
}

function press(key) {
  if (writing) saveNote();
  send({ press: key });
}

// A menu's lines, such as "C: recalibrate", become its buttons.
function showPrompt() {
  const lines = (state.scene?.shapes ?? []).filter(isWords).flatMap((shape) => shape.text.split("\n")).filter(Boolean);
  const lineOf = (key) => isMenu() && lines.find((text) => text.startsWith(`${key.toUpperCase()}: `));
  const keys = (state.choices ?? []).filter((key) => key === state.status?.advance || lineOf(key));
  const words = lines.filter((text) => !keys.map(lineOf).includes(text)).join("\n");
  byId("words").textContent = state.scene?.name === "calibration" ? "The tracker's set-up is on the participant's screen." : words;
  byId("hint").textContent = isMenu() && keys.includes(state.status?.advance) ? `${state.status.advance.toUpperCase()} does not end this, as the participant may press it.` : "";
  // A button that was replaced while it is pressed would lose the click.
  const labels = keys.map((key) => (key === state.status?.advance ? "Go on" : lineOf(key)));
  if (labels.join("") === byId("choices").textContent) return;
  byId("choices").replaceChildren(...keys.map((key, n) => (
    Object.assign(element("button", labels[n]), { id: `key-${key}`, onclick: () => press(key) }))));
}

function showControls() {
  for (const control of CONTROLS) {
    byId(control).disabled = !offered(control);
    byId(control).classList.toggle("waiting", state.waiting.includes(`console:${control}`));
  }
  byId("recalibrate").disabled ||= !state.has_tracker;
  byId("recentre").hidden = !allowsForOffset();
  byId("controls").hidden = byId("screen").hidden = byId("prompt").hidden = Boolean(state.ended);
  byId("editor").hidden = !(writing || state.ended);
  const names = {
    "console:recalibrate": "recalibrate", [state.recalibration_key]: "recalibrate",
    "console:recentre": "recentre gaze", "console:instructions": "repeat the instructions",
    "console:pause": "pause", [state.pause_key]: "pause", [state.correction_key]: "correct the last answer",
  };
  const waiting = new Set(state.waiting.map((key) => names[key]).filter(Boolean));
  byId("waiting").textContent = waiting.size ? `When this trial is over: ${[...waiting].join(", ")}.` : "";

  const here = state.task_has_keyboard;
  const who = here ? "The task has the keyboard." : "Another window has the keyboard. Click here to give it to the task.";
  byId("keyboard").textContent = writing ? "The note has the keyboard. No key counts until it is saved." : who;
  byId("keyboard").className = here && !writing ? "" : "away";
  byId("keyboard").hidden = here === undefined || state.ended || !isLive();
}

function showAlerts() {
  let alerts = state.ended ? [state.note_trouble] : [state.away, state.status_trouble, ...(state.status?.alerts ?? [])];
  if (line.readyState === WebSocket.CLOSED) alerts = ["The console has stopped. If the session is still running, use the keyboard."];
  byId("alerts").replaceChildren(...alerts.filter(Boolean).map((text) => element("div", text, "alert")));
}

function showStatus({ title, simulated, block, done, planned, trial_s, figures, log }) {
  planned = state.planned ?? planned;
  const minutes = !state.ended && Math.ceil(trial_s * Math.max(planned - done, 0) / 60);
  byId("title").textContent = document.title = title;
  byId("simulated").hidden = !simulated;
  Object.assign(byId("progress"), { max: Math.max(planned, 1), value: done });
  byId("count").textContent = [block, `${done} of ${planned}`, minutes && `about ${minutes} min left`].filter(Boolean).join(" · ");
  const offset = allowsForOffset() ? [{ label: "Offset allowed for", value: `${state.offset_deg.toFixed(1)}°` }] : [];
  byId("figures").replaceChildren(...[...figures, ...offset].map(({ label, value, note, is_poor }) => {
    const card = element("div", label, is_poor ? "figure poor" : "figure");
    card.append(element("b", value), element("small", note ?? ""));
    return card;
  }));
  byId("log").replaceChildren(...log.map((text) => element("div", text)).reverse());
}

// While a battery runs, a part that is done takes one line. At the end each is shown in full.
function outcomeCard({ task, finished, about, headline, reasons }, number) {
  const verdict = `${task}: ${finished ? "" : "unfinished, "}${reasons.length ? "review" : "keep"}`;
  const card = element("div", "", "figure");
  const link = Object.assign(element("a", "Open the report"), { href: `/report/${number}${location.search}`, target: "_blank" });
  if (state.ended) {
    const list = element("ul", "");
    list.append(...reasons.map((reason) => element("li", reason)));
    card.append(element("b", verdict), element("small", about), element("div", headline.join(" · ")), list, link);
  } else {
    card.append(`${verdict}. `, link);
  }
  return card;
}

function showOutcomes() {
  byId("outcomes").replaceChildren(...state.outcomes.map(outcomeCard));
  const finished = state.scored && state.outcomes.at(-1).finished;
  const left = [...(finished ? [] : [`the rest of ${state.task}`]), ...state.to_come].join(", then ");
  let next = state.to_come.length ? [`Next: ${state.to_come.join(", then ")}.`] : [];
  if (state.ended) {
    const stopped = state.scored ? "" : "The session has stopped, and the terminal says why. ";
    next = left && state.resume
      ? [`${stopped}Still to do: ${left}. To go on, type this in the terminal:`, element("code", state.resume)]
      : [stopped || "All done. You can add a last note, and then close this page."];
  }
  byId("next").replaceChildren(...next);
}

line.onclose = () => { showAlerts(); showControls(); };
line.onmessage = ({ data }) => {
  const news = JSON.parse(data), has = (...names) => names.some((name) => name in news);
  Object.assign(state, news);
  if (news.pictures) loadPictures(news.pictures).then(drawScreen);
  if (has("status", "planned", "offset_deg", "ended") && state.status) showStatus(state.status);
  if (has("scene", "status")) showPrompt();
  if (has("scene")) showDwell([]);
  if (has("outcomes", "to_come", "ended")) showOutcomes();
  if (!inTrial()) trail = [];
  if (has("gaze")) {
    trail = [...trail.slice(1 - TRAIL), news.gaze];
    showDwell((news.dwell_ms ?? []).slice(0, -2));
  }
  showControls();
  showAlerts();
  drawScreen();
};

for (const control of ["pause", "recalibrate", "recentre", "instructions"]) byId(control).onclick = () => press(`console:${control}`);
// A note needs the keyboard, so the session pauses for it.
byId("note").onclick = () => {
  if (offered("pause")) send({ press: "console:pause" });
  [writing, sessionStorage.draft] = [true, byId("text").value];
  send({ writing });
  showControls();
  byId("text").focus();
};
byId("text").oninput = () => { sessionStorage.draft = byId("text").value; };
byId("save").onclick = saveNote;
byId("end").onclick = () => {
  const reset = () => { endAsked = null; byId("end").textContent = "End the session"; };
  if (endAsked) {
    clearTimeout(endAsked);
    press("console:end");
    return reset();
  }
  byId("end").textContent = "Click again to end";
  endAsked = setTimeout(reset, 8000);
};

// A click has moved the keyboard to the browser. Unless it is needed here, the task takes it back.
addEventListener("click", (event) => {
  const isDouble = lastClick && event.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS
    && Math.hypot(event.screenX - lastClick.screenX, event.screenY - lastClick.screenY) < DOUBLE_CLICK_PX;
  lastClick = event;
  if (isDouble) event.stopPropagation();
  const button = isDouble ? null : event.target.closest("button");
  const keepsWriting = button?.id === "note" || (writing && (!button || (button.id === "end" && !endAsked)));
  if (keepsWriting) byId("text").focus();
  else if (!event.target.closest("a")) send({ clicked: true });
}, true);
// So has the browser's opening, or a click on its Reload.
line.onopen = () => send(writing ? { writing } : { clicked: true });

// The participant's keys must not press a button or scroll the page.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    const ours = event.target === byId("text") || event.ctrlKey || event.metaKey || ["F5", "F11"].includes(event.key);
    if (!ours && !state.ended) event.preventDefault();
  });
}
byId("text").value = sessionStorage.draft ?? "";
showControls();
if (writing) byId("text").focus();
