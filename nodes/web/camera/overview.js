// The 3D view: the path and the camera's frustum, seen from outside.
import { make, onDrag, onWheel } from "./dom.js";
import { Picture, add, clamp, direction, distance, dot, lookAt, onGround, scale, subtract } from "./space.js";
import { SUBJECT, drawStage } from "./studio.js";

const FOCAL = 1.7;
const ANGLES = { bearing: -0.6, elevation: 0.5 };
const [LOWEST, HIGHEST] = [0.12, Math.PI / 2 - 0.001];
const MARGIN_PX = 30;

/** Blue at the start of the clip, pink at its end. */
export const timeColor = (time, alpha = 1) => `hsla(${195 + 135 * time}, 90%, 68%, ${alpha})`;

export class Overview {
  constructor(redraw) {
    this.canvas = make("canvas", "");
    this.element = make("div", "overview", {}, this.canvas);
    Object.assign(this, ANGLES, { redraw, centre: SUBJECT, framed: [], zoom: 1, needsFit: true });
    onDrag(this.canvas, this.canvas, (from, press) =>
      press.button || press.shiftKey ? this.#slide(from) : this.#turn(from),
    );
    onWheel(this.element, (factor) => {
      this.zoom *= this.range / clamp(this.range / factor, 1, 5000);
      redraw();
    });
  }

  fit() {
    this.needsFit = true;
    this.redraw();
  }

  /** Looks from where another overview does, whatever the size of either. */
  lookAs({ bearing, elevation, centre, framed, zoom, needsFit }) {
    Object.assign(this, { bearing, elevation, centre, framed, zoom, needsFit });
  }

  toggleTop() {
    Object.assign(this, this.elevation === HIGHEST ? ANGLES : { bearing: 0, elevation: HIGHEST });
    this.fit();
  }

  draw(poses, now, aspect, targets) {
    const picture = (this.picture = new Picture(this.canvas));
    const focal = FOCAL * picture.height;
    if (poses.length && this.needsFit) this.#frame([...poses.flatMap(({ eye }) => [eye, onGround(eye)]), ...targets]);
    this.range = this.#rangeToFit(picture, focal) / this.zoom;
    picture.aim(this.#pose(), focal);
    drawStage(picture);
    if (!poses.length) return;

    const last = poses.length - 1;
    picture.stroke(poses.map(({ eye }) => onGround(eye)), "#ffffff30", 1, [2, 4]);
    poses.forEach(({ eye, forward }, index) => {
      if (index) picture.stroke([poses[index - 1].eye, eye], timeColor(index / last), 2.5);
      if (index % 6) return;
      // Evenly spaced in time, so that they crowd where the camera is slow.
      picture.stroke([eye, onGround(eye)], timeColor(index / last, 0.13));
      picture.stroke([eye, add(eye, forward, 0.035 * this.range)], timeColor(index / last, 0.6));
    });
    this.#frustum(now, aspect);
  }

  #frustum({ eye, right, down, forward, fx, fy }, aspect) {
    const focal = Math.max(fx * aspect, fy);
    const corner = (x, y) => add(add(forward, right, (x * aspect) / 2 / focal), down, y / 2 / focal);
    const depth = (0.11 * this.range) / Math.hypot(...corner(1, 1));
    const at = (x, y) => add(eye, corner(x, y), depth);
    const corners = [at(-1, -1), at(1, -1), at(1, 1), at(-1, 1)];
    this.picture.fill(corners, "#ffd76a30");
    this.picture.fill([at(-0.3, -1.1), at(0, -1.5), at(0.3, -1.1)], "#ffd76a");
    corners.forEach((point, index) => this.picture.stroke([eye, point, corners.at(index - 1)], "#ffd76a", 1.2));
    this.picture.dot(eye, "#ffd76a", 4);
  }

  #pose() {
    return lookAt(add(this.centre, direction(this.bearing, this.elevation), this.range), this.centre);
  }

  #frame(path) {
    const points = [...path, [0, 0, 0], [0, 1.8, 0]];
    const { right, down, forward } = this.#pose();
    const middle = (axis) => {
      const along = points.map((point) => dot(point, axis));
      return scale(axis, (Math.min(...along) + Math.max(...along)) / 2);
    };
    this.centre = [right, down, forward].map(middle).reduce((sum, part) => add(sum, part));
    this.framed = points.map((point) => [right, down, forward].map((axis) => dot(subtract(point, this.centre), axis)));
    [this.zoom, this.needsFit] = [1, false];
  }

  /** Worked out at each draw, since ComfyUI shows a new widget at the window's size until it has placed it. */
  #rangeToFit({ width, height }, focal) {
    const share = (offset, side) => Math.abs(offset) / Math.max(side * 0.44 - MARGIN_PX, 10);
    return Math.max(7, ...this.framed.map(([x, y, z]) => focal * Math.max(share(x, width), share(y, height)) - z));
  }

  #turn(from) {
    const { bearing, elevation } = this;
    return ([x, y]) => {
      this.bearing = bearing - (x - from[0]) / 120;
      this.elevation = clamp(elevation + (y - from[1]) / 120, LOWEST, HIGHEST);
      this.redraw();
    };
  }

  #slide(from) {
    const { centre, picture } = this;
    return (at) => {
      this.centre = add(centre, subtract(picture.ray(from), picture.ray(at)), this.range);
      this.redraw();
    };
  }

  /** For a drag that began at the pixel `from`: where each later pixel takes `point`, level or upright. */
  follower(point, from, upright) {
    const { picture } = this;
    if (upright) return ([, y]) => add(point, [0, (from[1] - y) / picture.pixelsPerMetre(point), 0]);
    const { eye } = picture.pose;
    const grip = subtract(picture.project(point), from);
    const farthest = 4 * distance(eye, point);
    return (at) => {
      const ray = picture.ray(add(at, grip));
      const reach = (point[1] - eye[1]) / ray[1];
      // Near the horizon one pixel is any distance at all.
      const [x, , z] = add(eye, ray, reach > 0 ? Math.min(reach, farthest) : farthest);
      return [x, point[1], z];
    };
  }
}
