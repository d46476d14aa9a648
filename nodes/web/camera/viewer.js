// Plays a camera: the 3D view, the view through the lens, and a timeline. Python works out every pose.
import { api } from "../../../scripts/api.js";
import { button, make, menu, onDrag } from "./dom.js";
import { Overview, timeColor } from "./overview.js";
import { Picture, clamp, distance, mix } from "./space.js";
import { drawShot } from "./studio.js";

const PLAY_MS = 5000;
const ASPECTS = { "16:9": 16 / 9, "4:3": 4 / 3, "1:1": 1, "9:16": 9 / 16 };
const PRESETS = {
  "Orbit 90°": "orbit:90",
  "Full circle": "orbit:360",
  "Push in": "dolly:50%",
  "Crane up": "crane:2.5 dolly:-1 aim",
  "Fly past": "truck:5 dolly:7 aim",
  Spiral: "orbit:270 orbit_up:30 dolly:35%",
  "Dolly zoom": "lens:70 dolly_zoom:65%",
  "Whip pan": "whip:90",
  "Locked off": "hold",
};
export const SENSOR_MM = 36;

/** The server's {poses, text, keys} for a node's inputs, or {error}. */
export async function askCamera(inputs) {
  try {
    const response = await api.fetchApi("/dynavid/camera", { method: "POST", body: JSON.stringify(inputs) });
    return await response.json();
  } catch {
    return { error: "ComfyUI did not answer. Check that it is running." };
  }
}

function toPose(row) {
  const [right, down, forward, eye] = [0, 3, 6, 9].map((start) => row.slice(start, start + 3));
  return { right, down, forward, eye, fx: row[12], fy: row[13] };
}

export class Viewer {
  rows = [];
  poses = [];
  time = 0;
  #playing = null;
  #drawQueued = false;
  #asking = false;
  #nextQuestion = null;

  constructor() {
    this.overview = new Overview(() => this.redraw());
    this.shot = make("canvas", "shot");
    this.lensLabel = make("span", "lens-label");
    this.lens = make("div", "lens", {}, this.shot, this.lensLabel);
    this.side = make("div", "side", {}, this.lens);
    this.speeds = make("canvas", "");
    this.playhead = make("div", "playhead");
    this.track = make("div", "track", {}, this.speeds, this.playhead);
    this.playButton = button("", "Play or pause (Space)", () => this.play(!this.#playing));
    this.playButton.className = "play";
    this.clock = make("span", "clock");
    this.status = make("div", "status");
    this.tools = make("div", "tools");
    this.shapes = menu("The shape of the picture in this view", Object.keys(ASPECTS), () => this.redraw());
    const viewTools = [
      button("Top", "Look from above, or from the side again", () => this.overview.toggleTop()),
      button("Fit", "Show the whole path (F)", () => this.overview.fit()),
      this.shapes,
    ];
    this.element = make(
      "div",
      "dynavid-camera",
      { tabIndex: 0 },
      make("div", "bar", {}, this.tools, ...viewTools),
      make("div", "views", {}, this.overview.element, this.side),
      make("div", "bar", {}, this.playButton, this.track, this.clock),
      this.status,
    );
    this.shortcuts = { " ": () => this.play(!this.#playing), f: () => this.overview.fit() };
    this.#listen();
  }

  #listen() {
    const { element } = this;
    element.dataset.captureWheel = "true";
    element.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      event.stopPropagation();
    });
    element.addEventListener("dblclick", (event) => event.stopPropagation());
    // Left to bubble, Delete would remove the whole node, and Space would pan the graph.
    element.addEventListener("keydown", (event) => {
      const act = this.shortcuts[event.key];
      if (!act || event.ctrlKey || event.metaKey) return;
      event.stopPropagation();
      if (event.target.matches("input, select")) return;
      event.preventDefault();
      act();
    });
    onDrag(this.track, this.track, (from) => {
      const scrub = (at) => this.seek(this.timeAt(at));
      scrub(from);
      return scrub;
    });
    this.resizes = new ResizeObserver(() => this.redraw());
    for (const part of [this.overview.element, this.lens]) this.resizes.observe(part);
  }

  get aspect() {
    return ASPECTS[this.shapes.value];
  }

  /** A menu of ready moves. `choose` gets the text of one. */
  presetMenu(title, choose) {
    const presets = menu(title, ["Start from…", ...Object.keys(PRESETS)], (name) => {
      presets.selectedIndex = 0;
      this.element.focus({ preventScroll: true });
      choose(PRESETS[name]);
    });
    return presets;
  }

  timeAt([x]) {
    return clamp(x / this.track.clientWidth, 0, 1);
  }

  seek(time) {
    this.play(false);
    this.time = time;
    this.redraw();
  }

  play(on) {
    this.#playing = on ? { since: performance.now() - (this.time % 1) * PLAY_MS } : null;
    this.playButton.classList.toggle("playing", on);
    this.redraw();
  }

  /** Shows the camera for these inputs. While one answer is awaited, only the latest question is kept. */
  async ask(inputs, then = () => {}) {
    this.#nextQuestion = { inputs, then };
    if (this.#asking) return;
    this.element.ariaBusy = this.#asking = true;
    while (this.#nextQuestion) {
      const question = this.#nextQuestion;
      this.#nextQuestion = null;
      const answer = await askCamera(question.inputs);
      this.show(answer);
      if (!answer.error) question.then(answer);
    }
    this.element.ariaBusy = this.#asking = false;
  }

  /** An error leaves the last good path in view, dimmed. */
  show({ poses, text, error }) {
    if (poses) [this.rows, this.poses] = [poses, poses.map(toPose)];
    this.status.textContent = error ?? text;
    this.element.classList.toggle("failed", Boolean(error));
    this.redraw();
  }

  poseAt(time) {
    const place = time * (this.rows.length - 1);
    const index = Math.min(Math.floor(place), this.rows.length - 2);
    return toPose(mix(this.rows[index], this.rows[index + 1], place - index));
  }

  redraw() {
    if (this.#drawQueued) return;
    this.#drawQueued = true;
    requestAnimationFrame(() => {
      this.#drawQueued = false;
      if (!this.overview.canvas.clientWidth) return this.#playing && this.play(false);
      if (this.#playing) {
        this.time = ((performance.now() - this.#playing.since) / PLAY_MS) % 1;
        this.redraw();
      }
      this.draw();
    });
  }

  draw(targets = []) {
    const now = this.poses.length ? this.poseAt(this.time) : null;
    this.overview.draw(this.poses, now, this.aspect, targets);
    this.playhead.style.left = `${this.time * 100}%`;
    this.clock.textContent = `${Math.round(this.time * 100)}%`;
    if (!now) return;
    const width = Math.min(this.lens.clientWidth, this.lens.clientHeight * this.aspect);
    Object.assign(this.shot.style, { width: `${width}px`, height: `${width / this.aspect}px` });
    const picture = new Picture(this.shot);
    drawShot(picture.aim(now, Math.max(now.fx * picture.width, now.fy * picture.height)));
    this.lensLabel.textContent = `${Math.round(Math.min(now.fx, now.fy) * SENSOR_MM)} mm`;
    this.#drawSpeeds();
  }

  /** Roughly how fast the picture moves at each moment, which shows easing and pauses. */
  #drawSpeeds() {
    const { context, width, height } = new Picture(this.speeds);
    const speeds = this.poses.slice(1).map((pose, index) => {
      const before = this.poses[index];
      const turn = Math.max(distance(pose.forward, before.forward), distance(pose.right, before.right));
      return Math.hypot(turn, distance(pose.eye, before.eye) / 4, Math.log(pose.fx / before.fx));
    });
    const fastest = Math.max(0.002, ...speeds) * 1.2;
    context.fillStyle = context.createLinearGradient(0, 0, width, 0);
    for (const time of [0, 0.5, 1]) context.fillStyle.addColorStop(time, timeColor(time, 0.4));
    context.moveTo(0, height);
    speeds.forEach((speed, index) => context.lineTo((index / (speeds.length - 1)) * width, height * (1 - speed / fastest)));
    context.lineTo(width, height);
    context.fill();
  }
}
