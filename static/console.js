// "Try it": streams an agent's answer into the page. All that the agent says is added as text.

const RUNNING = ["submitted", "working"];
const WAITING = ["input-required", "auth-required"];

function add(parent, name, properties) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

function addPart(parent, part) {
  if (part.kind === "text") return add(parent, "p", { className: "text", dir: "auto", textContent: part.text });
  if (part.kind === "data") return add(parent, "pre", { textContent: JSON.stringify(part.data, null, 2) });
  const name = part.name ?? "file";
  // Never the agent's own media type, under which a browser might run the file.
  const link = part.url
    ? { href: part.url, rel: "nofollow ugc noreferrer", textContent: `${name} at ${part.url}` }
    : { href: `data:application/octet-stream;base64,${part.base64 ?? ""}`, download: name, textContent: `Save ${name}` };
  return add(add(parent, "p"), "a", link);
}

/** One answer: the states that its task goes through, what the agent says, and its artifacts. */
class Turn {
  state = null;
  artifacts = new Map();

  constructor(transcript) {
    this.box = add(transcript, "div", { className: "turn" });
    this.states = add(this.box, "ol", { className: "states" });
    this.said = add(this.box, "div", { className: "said" });
    this.enter("sent");
  }

  enter(state) {
    if (state !== this.state) add(this.states, "li", { className: state, textContent: state });
    this.state = state;
  }

  say(parts) {
    parts.forEach((part) => addPart(this.said, part));
  }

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

  fail(message) {
    add(this.box, "p", { className: "notice bad", role: "alert", textContent: message });
  }
}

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
  /** The answer being shown, the id of its task, and what stops its stream. */
  turn = null;
  taskId = null;
  stream = null;

  constructor(form) {
    this.form = form;
    this.fields = form.elements;
    this.transcript = document.querySelector(".transcript");
    this.sendButton = form.querySelector("button[value=send]");
    this.cancelButton = form.querySelector("button[value=cancel]");
    this.cancelButton.addEventListener("click", () => this.cancel());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.sendButton.disabled) this.send();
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
  }

  async post(path, members, signal) {
    const body = JSON.stringify({ ...members, credential: this.fields.credential.value });
    const headers = { "content-type": "application/json" };
    const response = await fetch(this.form.dataset.api + path, { method: "POST", headers, body, signal });
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The registry answered with HTTP status ${response.status}.`);
  }

  async send() {
    const { text, taskId, contextId } = this.fields;
    const message = { text: text.value, taskId: taskId.value, contextId: contextId.value };
    addPart(add(this.transcript, "div", { className: "turn mine" }), { kind: "text", text: message.text });
    this.turn = new Turn(this.transcript);
    this.taskId = null;
    this.stream = new AbortController();
    this.sendButton.disabled = this.cancelButton.hidden = true;
    try {
      const response = await this.post("/messages", message, this.stream.signal);
      text.value = "";
      for await (const line of linesOf(response)) this.hear(JSON.parse(line));
    } catch (error) {
      if (error.name !== "AbortError") this.turn.fail(error.message);
      // A reply that was refused leaves its task waiting, and cancelling is the way out of it.
      if (taskId.value) [this.taskId, this.cancelButton.hidden] = [taskId.value, false];
    }
    this.sendButton.disabled = false;
    text.focus();
  }

  hear(event) {
    if (event.type === "error") return this.turn.fail(event.message);
    if (event.type === "artifact") return this.turn.deliver(event.artifact, event.append);
    // A message outside a task is the whole answer. Inside one, it says nothing of the state.
    const state = event.state ?? (this.taskId ? this.turn.state : "completed");
    this.taskId = event.taskId ?? this.taskId;
    this.turn.enter(state);
    this.turn.say(event.parts);
    const isWaiting = WAITING.includes(state);
    this.fields.taskId.value = isWaiting ? this.taskId : "";
    this.fields.contextId.value = event.contextId ?? this.fields.contextId.value;
    this.sendButton.textContent = isWaiting ? "Reply" : "Send";
    this.cancelButton.hidden = !(this.taskId && (isWaiting || RUNNING.includes(state)));
  }

  async cancel() {
    try {
      const task = await (await this.post("/tasks/cancel", { taskId: this.taskId })).json();
      if (!RUNNING.includes(task.state)) this.stream.abort();
      if (task.state !== this.turn.state) this.hear(task);
    } catch (error) {
      this.turn.fail(error.message);
    }
  }
}

document.querySelectorAll(".console form").forEach((form) => new Console(form));
