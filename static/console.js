// "Try it": streams an agent's answer into the page. All that the agent says is added as text.

const RUNNING = ["submitted", "working"];
const WAITING = ["input-required", "auth-required"];
const NAMED_FIELD = "credentials.";
/** How close to its end, in pixels, the transcript must be for it to follow what arrives. */
const FOLLOWS_WITHIN = 40;

/**
 * @typedef {{kind: string, text?: string, data?: unknown, name?: string, url?: string, uri?: string, base64?: string}} Part
 * @typedef {{id: string, name?: string, parts: Part[]}} Artifact
 * @typedef {{type?: string, state?: string, taskId?: string, contextId?: string, parts?: Part[], artifact?: Artifact, append?: boolean, message?: string}} TaskEvent
 */

/** The registry's refusal of a call. */
class Refusal extends Error {
  /** @param {{detail?: string, taskOver?: boolean}} problem @param {number} status */
  constructor({ detail, taskOver }, status) {
    super(detail ?? `The registry answered with HTTP status ${status}.`);
    this.isTaskOver = taskOver === true;
  }
}

/** @param {Element} parent @param {string} name @param {object} [properties] @returns {HTMLElement} */
function add(parent, name, properties) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

/** @param {Element} parent @param {Part} part */
function addPart(parent, part) {
  if (part.kind === "text") return add(parent, "p", { className: "text", dir: "auto", textContent: part.text });
  if (part.kind === "data") return add(parent, "pre", { textContent: JSON.stringify(part.data, null, 2) });
  const name = part.name ?? "file";
  if (!part.url && !part.base64) {
    const line = add(parent, "p", { textContent: `${name} at ` });
    return add(line, "code", { textContent: part.uri ?? "" });
  }
  // Never the agent's own media type, under which a browser might run the file.
  const link = part.url
    ? { href: part.url, rel: "nofollow ugc noreferrer", textContent: `${name} at ${part.url}` }
    : { href: `data:application/octet-stream;base64,${part.base64}`, download: name, textContent: `Save ${name}` };
  return add(add(parent, "p"), "a", link);
}

/** One answer: the states that its task goes through, what the agent says, and its artifacts. */
class Turn {
  state = null;
  artifacts = new Map();

  /** @param {Element} transcript */
  constructor(transcript) {
    this.box = add(transcript, "div", { className: "turn" });
    this.states = add(this.box, "ol", { className: "states" });
    this.said = add(this.box, "div", { className: "said" });
    this.enter("sent");
  }

  /** @param {string} state */
  enter(state) {
    if (state !== this.state) add(this.states, "li", { className: state, textContent: state });
    this.state = state;
  }

  /** @param {Part[]} parts */
  say(parts) {
    parts.forEach((part) => addPart(this.said, part));
  }

  /** @param {Artifact} artifact @param {boolean} append */
  deliver({ id, name, parts }, append) {
    if (!this.artifacts.has(id)) this.artifacts.set(id, add(this.box, "div", { className: "artifact" }));
    const box = this.artifacts.get(id);
    if (!append) box.replaceChildren();
    if (!box.firstChild) add(box, "h3", { dir: "auto", textContent: name ?? "Result" });
    for (const part of parts) {
      if (append && part.kind === "text" && box.lastChild.className === "text") box.lastChild.append(part.text);
      else addPart(box, part);
    }
  }

  /** Adds a notice, in which backticks mark code. @param {string} message @param {string} [tone] */
  notify(message, tone = "bad") {
    const notice = add(this.box, "p", { className: `notice ${tone}`, role: "alert" });
    message.split("`").forEach((piece, place) => (place % 2 ? add(notice, "code", { textContent: piece }) : notice.append(piece)));
  }
}

/** @param {Response} response @returns {AsyncGenerator<string>} */
async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines;
  }
}

class Console {
  /** @type {Turn | null} The answer being shown. */
  turn = null;
  /** @type {string | null} The id of the task, for as long as it runs or waits. */
  taskId = null;
  /** @type {AbortController | null} What stops the answer, while one is awaited. */
  stream = null;
  isCancelling = false;

  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.form = form;
    this.fields = form.elements;
    this.taskId = this.fields.taskId.value || null;
    this.transcript = document.querySelector(".transcript");
    this.bar = document.querySelector(".conversation");
    this.sendButton = form.querySelector("button[value=send]");
    this.cancelButton = this.bar.querySelector("button");
    this.cancelButton.addEventListener("click", () => this.cancel());
    this.bar.querySelector("a").addEventListener("click", (event) => {
      event.preventDefault();
      this.startAgain();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.stream) this.send();
    });
    this.fields.text.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    });
    for (const example of form.querySelectorAll(".offers a")) {
      example.addEventListener("click", (event) => {
        event.preventDefault();
        this.fields.text.value = example.textContent;
        this.fields.text.focus();
      });
    }
    this.update();
  }

  /** Makes a change, keeps the transcript's end in view, and sets the buttons. @param {() => void} [change] */
  update(change) {
    const { scrollHeight, scrollTop, clientHeight } = this.transcript;
    change?.();
    if (scrollHeight - scrollTop - clientHeight < FOLLOWS_WITHIN) this.transcript.scrollTop = this.transcript.scrollHeight;
    const canCancel = Boolean(this.stream || this.taskId);
    if (!canCancel && document.activeElement === this.cancelButton) this.fields.text.focus({ preventScroll: true });
    this.cancelButton.hidden = !canCancel;
    // A disabled button would lose the focus.
    this.sendButton.ariaDisabled = String(Boolean(this.stream));
    this.sendButton.textContent = this.fields.taskId.value ? "Reply" : "Send";
  }

  /** @param {string} path @param {object} members @param {AbortSignal} [signal] @returns {Promise<Response>} */
  async post(path, members, signal) {
    const named = [...new FormData(this.form)].filter(([name]) => name.startsWith(NAMED_FIELD));
    const credentials = Object.fromEntries(named.map(([name, value]) => [name.slice(NAMED_FIELD.length), value]));
    const body = JSON.stringify({ ...members, credential: this.fields.credential?.value, credentials });
    const headers = { "content-type": "application/json" };
    const response = await fetch(this.form.dataset.api + path, { method: "POST", headers, body, signal });
    if (response.ok) return response;
    throw new Refusal(await response.json().catch(() => ({})), response.status);
  }

  async send() {
    const { text, taskId, contextId } = this.fields;
    const message = { text: text.value, taskId: taskId.value, contextId: contextId.value };
    const stream = new AbortController();
    addPart(add(this.transcript, "div", { className: "turn mine" }), { kind: "text", text: message.text });
    this.turn = new Turn(this.transcript);
    this.stream = stream;
    this.taskId = message.taskId || null;
    text.value = "";
    this.bar.hidden = false;
    this.transcript.tabIndex = 0;
    this.transcript.scrollTop = this.transcript.scrollHeight;
    this.update();
    this.turn.box.scrollIntoView({ block: "nearest" });
    let response;
    try {
      response = await this.post("/messages", message, stream.signal);
      for await (const line of linesOf(response)) this.update(() => this.hear(JSON.parse(line)));
    } catch (error) {
      if (!stream.signal.aborted) this.update(() => this.fail(error, Boolean(response)));
      if (!response && !stream.signal.aborted) text.value ||= message.text;
    }
    if (this.stream === stream) this.update(() => (this.stream = null));
  }

  /** @param {TaskEvent} event */
  hear(event) {
    if (event.type === "error") return this.turn.notify(event.message);
    if (event.type === "artifact") return this.turn.deliver(event.artifact, event.append);
    this.turn.say(event.parts);
    this.fields.contextId.value = event.contextId ?? this.fields.contextId.value;
    // A message outside a task is the whole answer. Inside one, it says nothing of the state.
    if (!event.state && this.taskId && this.turn.state !== "sent") return;
    const state = event.state ?? "completed";
    this.turn.enter(state);
    this.taskId = [...RUNNING, ...WAITING].includes(state) ? (event.taskId ?? this.taskId) : null;
    this.fields.taskId.value = WAITING.includes(state) ? (this.taskId ?? "") : "";
  }

  /** @param {Error} error @param {boolean} [hadBegun] Whether the answer had begun to arrive. */
  fail(error, hadBegun) {
    if (!(error instanceof Refusal)) {
      const what = hadBegun ? "The connection to the registry was lost, so the answer may be incomplete." : "The registry could not be reached.";
      return this.turn.notify(`${what} Check your network, and try again.`);
    }
    this.turn.notify(error.message);
    if (!error.isTaskOver) return;
    this.forgetTask();
    this.turn.notify("Your next message starts a new task.", "info");
  }

  forgetTask() {
    this.taskId = null;
    this.fields.taskId.value = "";
  }

  stopWaiting() {
    this.stream?.abort();
    this.stream = null;
  }

  async cancel() {
    if (this.isCancelling) return;
    // A page that was drawn by the server has a waiting task, and no turn of ours yet.
    const turn = (this.turn ??= new Turn(this.transcript));
    if (!this.taskId) {
      return this.update(() => {
        this.stopWaiting();
        turn.enter("stopped");
        turn.notify("You stopped waiting. The agent had not named its task, so it may still be at work.", "info");
      });
    }
    this.isCancelling = true;
    try {
      const task = await (await this.post("/tasks/cancel", { taskId: this.taskId })).json();
      if (this.turn !== turn) return;
      if (!RUNNING.includes(task.state)) this.stopWaiting();
      this.update(() => task.state === turn.state || this.hear(task));
    } catch (error) {
      if (this.turn === turn) this.update(() => this.fail(error));
    } finally {
      this.isCancelling = false;
    }
  }

  /** Starts a new conversation. The credentials and the message stay as they were typed. */
  startAgain() {
    this.stopWaiting();
    this.forgetTask();
    this.turn = null;
    this.fields.contextId.value = "";
    this.transcript.replaceChildren();
    this.transcript.removeAttribute("tabindex");
    document.querySelector(".console > [role=alert]")?.remove();
    this.bar.hidden = true;
    this.update();
    this.fields.text.focus();
  }
}

document.querySelectorAll(".console form").forEach((form) => new Console(form));
