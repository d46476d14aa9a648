// The viewer, with keys that can be dragged. Its whole state is the JSON that the node runs on.
import { button, make, onDrag, onWheel } from "./dom.js";
import { KeyFields } from "./fields.js";
import { timeColor } from "./overview.js";
import { add, clamp, direction, distance, lookAt, mix, onGround, subtract, unit } from "./space.js";
import { SENSOR_MM, Viewer, askCamera } from "./viewer.js";

const KEY_GAP = 0.01;
const rounded = (_, value) => (typeof value === "number" ? Math.round(value * 1000) / 1000 : value);
export const keyframesText = (keys) => JSON.stringify({ version: 1, keys }, rounded);

export class Editor extends Viewer {
  text = "";
  keys = [];
  selected = 0;
  #markers = [];

  /** `changed` is called after each edit, when `text` is the new state. */
  constructor(changed) {
    super();
    this.changed = changed;
    this.element.classList.add("editor");
    this.fields = new KeyFields((change) => this.edit(change));
    this.side.append(this.fields.element);
    const presets = this.presetMenu("Replace the keys with a ready move", (move) => this.#startFrom(move));
    this.removeButton = button("Remove", "Remove the selected key (Delete)", () => this.removeKey());
    this.tools.append(presets, button("+ Key", "Add a key at the playhead (K)", () => this.addKey()), this.removeButton);
    const hint = "Drag a key, its arrow or its target. Double-click the path for a new key.";
    this.overview.element.append(make("span", "hint", {}, hint));
    this.grips = [
      this.#grip("target", "What the key looks at. With Alt: every key's target moves.", "target"),
      this.#grip("lift target-lift", "The target's height", "target", true),
      this.#grip("lift key-lift", "The key's height", "position", true),
    ];
    Object.assign(this.shortcuts, {
      k: () => this.addKey(),
      Delete: () => this.removeKey(),
      Backspace: () => this.removeKey(),
      ArrowLeft: () => this.select(this.selected - 1),
      ArrowRight: () => this.select(this.selected + 1),
    });
    this.track.ondblclick = () => this.addKey();
    onDrag(this.overview.canvas, this.overview.canvas, (at) => void (this.pressedAt = at));
    this.overview.canvas.ondblclick = () => this.#addKeyNear(this.pressedAt);
    this.lens.title = "Drag to aim. Scroll to zoom.";
    onDrag(this.lens, this.lens, (from) => this.#aimer(from));
    onWheel(this.lens, (factor) => {
      if (this.#keyAtPlayhead()) this.edit({ lens_mm: clamp(this.key.lens_mm * factor, 8, 400) });
    });
  }

  get key() {
    return this.keys[this.selected];
  }

  /** Takes the state from outside. Text that is not valid is kept as it is, and its fault is shown. */
  load(text) {
    if (text === this.text) return;
    [this.text, this.keys] = [text, []];
    this.ask({ keyframes: text }, ({ keys }) => {
      if (text !== this.text) return;
      this.keys = keys;
      this.select(this.selected);
      if (!this.resumed) this.overview.fit();
      this.resumed = false;
    });
  }

  /** Goes on from where another editor of the same node was being looked at. */
  resume({ overview, selected, shapes }) {
    this.overview.lookAs(overview);
    [this.selected, this.shapes.value, this.resumed] = [selected, shapes.value, !overview.needsFit];
  }

  select(index) {
    this.selected = clamp(index, 0, Math.max(0, this.keys.length - 1));
    if (this.key) this.seek(this.key.time);
  }

  edit(change) {
    if (!this.key) return;
    const key = { ...this.key, ...change };
    if ("time" in change) {
      const [before, after] = [this.keys[this.selected - 1], this.keys[this.selected + 1]];
      const [earliest, latest] = [before ? before.time + KEY_GAP : 0, after ? after.time - KEY_GAP : 1];
      key.time = earliest <= latest ? clamp(key.time, earliest, latest) : this.key.time;
    }
    if (distance(key.position, key.target) > 0.05) this.keys[this.selected] = key;
    this.#commit(this.selected);
  }

  /** At the playhead, or midway to the next key if one is there already. */
  addKey() {
    if (!this.key) return;
    const here = this.#indexAtPlayhead();
    if (here >= 0) {
      const other = this.keys[here + 1] ?? this.keys[here - 1];
      const farEnd = this.time < 0.5 ? 1 : 0;
      this.time = other ? (this.keys[here].time + other.time) / 2 : farEnd;
    }
    this.#keyAtPlayhead();
  }

  removeKey() {
    if (this.keys.length < 2) return;
    this.keys.splice(this.selected, 1);
    this.#commit(this.selected - 1);
  }

  #commit(selected) {
    this.text = keyframesText(this.keys);
    this.select(selected);
    this.ask({ keyframes: this.text });
    this.changed();
  }

  async #startFrom(move) {
    const answer = await askCamera({ move, file: "none", fit_keys: true });
    if (answer.error) return this.show(answer);
    this.keys = answer.keys;
    this.#commit(0);
    this.show(answer);
    this.overview.fit();
  }

  #indexAtPlayhead() {
    return this.keys.findIndex((key) => Math.abs(key.time - this.time) < KEY_GAP);
  }

  /** Selects the key at the playhead, first adding one on the path if there is none. */
  #keyAtPlayhead() {
    if (!this.key) return null;
    const { time, keys } = this;
    if (this.#indexAtPlayhead() >= 0) {
      this.select(this.#indexAtPlayhead());
      return this.key;
    }
    const index = keys.filter((key) => key.time < time).length;
    const [before, after] = [keys[index - 1] ?? keys[0], keys[index] ?? keys.at(-1)];
    const share = before === after ? 0 : (time - before.time) / (after.time - before.time);
    const reachAndRoll = (key) => [distance(key.position, key.target), key.roll_deg];
    const [reach, roll_deg] = mix(reachAndRoll(before), reachAndRoll(after), share);
    const { eye, forward, fx } = this.poseAt(time);
    const target = distance(before.target, after.target) < 0.01 ? before.target : add(eye, unit(forward), reach);
    const lens_mm = Math.round(fx * SENSOR_MM * 10) / 10;
    keys.splice(index, 0, { time, position: eye, target, roll_deg, lens_mm, rest: false });
    this.#commit(index);
    return this.key;
  }

  #addKeyNear(pixel) {
    const misses = this.poses.map(({ eye }) => distance(this.overview.picture.project(eye) ?? [1e9, 0], pixel));
    if (Math.min(...misses) > 12) return;
    this.time = misses.indexOf(Math.min(...misses)) / (misses.length - 1);
    this.#keyAtPlayhead();
  }

  /** Dragging the picture turns the camera so that the picture follows the pointer. */
  #aimer(from) {
    let start;
    return (at) => {
      if (!(start ??= this.#keyAtPlayhead())) return;
      const focal = (start.lens_mm / SENSOR_MM) * Math.max(this.shot.clientWidth, this.shot.clientHeight);
      const [dx, dy] = subtract(at, from).map((pixels) => Math.atan(pixels / focal));
      const roll = (start.roll_deg * Math.PI) / 180;
      const [x, y, z] = unit(subtract(start.target, start.position));
      const bearing = Math.atan2(x, z) + dx * Math.cos(roll) - dy * Math.sin(roll);
      const elevation = clamp(Math.asin(y) + dx * Math.sin(roll) + dy * Math.cos(roll), -1.55, 1.55);
      this.edit({ target: add(start.position, direction(bearing, elevation), distance(start.position, start.target)) });
    };
  }

  #grip(className, title, field, upright = false, index = null) {
    const grip = make("div", `grip ${className}`, { title, hidden: true });
    onDrag(grip, this.overview.canvas, (from, press) => {
      this.select(index ?? this.selected);
      const follow = this.overview.follower(this.key[field], from, upright || press.shiftKey);
      const carried = !press.altKey ? [] : field === "target" ? this.keys.keys() : [this.selected];
      const offsets = [...carried].map((other) => [other, subtract(this.keys[other].target, this.key[field])]);
      return (at) => {
        for (const [other, offset] of offsets) this.keys[other].target = add(follow(at), offset);
        this.edit({ [field]: follow(at) });
      };
    });
    this.overview.element.append(grip);
    return grip;
  }

  #marker(index) {
    const title = "Drag to move. With Shift: up and down. With Alt: its target comes too.";
    const grip = this.#grip("key", title, "position", false, index);
    grip.textContent = index + 1;
    const diamond = make("div", "diamond", { title: `Key ${index + 1}. Drag to retime it.` });
    onDrag(diamond, this.track, () => {
      this.select(index);
      return (at) => this.edit({ time: Math.round(this.timeAt(at) * 100) / 100 });
    });
    diamond.ondblclick = (event) => event.stopPropagation();
    this.track.append(diamond);
    return { grip, diamond };
  }

  /** On a key the pose is known here, so the views follow a drag without waiting for the server. */
  poseAt(time) {
    if (this.key?.time !== time) return super.poseAt(time);
    const { position, target, roll_deg, lens_mm } = this.key;
    return { ...lookAt(position, target, roll_deg), fx: lens_mm / SENSOR_MM, fy: lens_mm / SENSOR_MM };
  }

  draw() {
    super.draw(this.keys.map((key) => key.target));
    const { picture } = this.overview;
    const place = (grip, point) => {
      const pixel = point && picture.project(point);
      grip.hidden = !pixel;
      if (pixel) Object.assign(grip.style, { left: `${pixel[0]}px`, top: `${pixel[1]}px` });
    };
    while (this.#markers.length < this.keys.length) this.#markers.push(this.#marker(this.#markers.length));
    this.#markers.forEach(({ grip, diamond }, index) => {
      const key = this.keys[index];
      place(grip, key?.position);
      diamond.hidden = !key;
      if (!key) return;
      diamond.style.left = `${key.time * 100}%`;
      for (const element of [grip, diamond]) {
        element.style.background = timeColor(key.time);
        element.classList.toggle("selected", index === this.selected);
        element.classList.toggle("rest", key.rest);
      }
    });
    const { position, target } = this.key ?? {};
    [target, target, position].forEach((point, index) => place(this.grips[index], point));
    if (this.key) picture.stroke([onGround(position), position, target, onGround(target)], "#ffffff80", 1, [3, 4]);
    this.removeButton.disabled = this.keys.length < 2;
    this.fields.show(this.key, `Key ${this.selected + 1} of ${this.keys.length}`);
  }
}
