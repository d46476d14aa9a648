// Vectors, and a pinhole camera that draws on a 2D canvas. The world is in metres, with y up.
export const UP = [0, 1, 0];
const NEAR = 0.05;

export const add = (a, b, times = 1) => a.map((value, axis) => value + b[axis] * times);
export const subtract = (a, b) => add(a, b, -1);
export const scale = (a, times) => a.map((value) => value * times);
export const mix = (a, b, share) => add(a, subtract(b, a), share);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const distance = (a, b) => Math.hypot(...subtract(a, b));
export const unit = (a) => scale(a, 1 / (Math.hypot(...a) || 1));
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const onGround = ([x, , z]) => [x, 0, z];

/** The unit vector at this bearing from +z towards +x, and this height above the horizon, in radians. */
export function direction(bearing, elevation) {
  return [Math.sin(bearing) * Math.cos(elevation), Math.sin(elevation), Math.cos(bearing) * Math.cos(elevation)];
}

/** A pose is {eye, right, down, forward}. */
export function lookAt(eye, target, rollDeg = 0) {
  const forward = unit(subtract(target, eye));
  const level = forward[0] || forward[2] ? unit(cross(forward, UP)) : [1, 0, 0];
  const roll = (rollDeg * Math.PI) / 180;
  const right = add(scale(level, Math.cos(roll)), cross(forward, level), Math.sin(roll));
  return { eye, right, down: cross(forward, right), forward };
}

export class Picture {
  /** Starts a new picture on the canvas. `aim` must be called before anything is drawn. */
  constructor(canvas) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    // The graph's zoom scales the node, so the canvas needs more pixels than its own size says.
    const density = clamp((devicePixelRatio * canvas.getBoundingClientRect().width) / this.width, 1, 3);
    [canvas.width, canvas.height] = [Math.round(this.width * density), Math.round(this.height * density)];
    this.context = canvas.getContext("2d");
    this.context.scale(density, density);
    this.context.lineCap = this.context.lineJoin = "round";
  }

  aim(pose, focal) {
    return Object.assign(this, { pose, focal });
  }

  local(point) {
    const offset = subtract(point, this.pose.eye);
    return [dot(offset, this.pose.right), dot(offset, this.pose.down), dot(offset, this.pose.forward)];
  }

  pixel([x, y, z]) {
    return [this.width / 2 + (this.focal * x) / z, this.height / 2 + (this.focal * y) / z];
  }

  /** A point's pixel, or null if it is behind the camera. */
  project(point) {
    const local = this.local(point);
    return local[2] < NEAR ? null : this.pixel(local);
  }

  pixelsPerMetre(point) {
    return this.focal / Math.max(this.local(point)[2], NEAR);
  }

  ray([x, y]) {
    const { right, down, forward } = this.pose;
    return add(add(forward, right, (x - this.width / 2) / this.focal), down, (y - this.height / 2) / this.focal);
  }

  fill(points, color) {
    this.context.fillStyle = color;
    this.#trace(points, true);
    this.context.fill();
  }

  stroke(points, color, width = 1, dashes = []) {
    Object.assign(this.context, { strokeStyle: color, lineWidth: width });
    this.context.setLineDash(dashes);
    this.#trace(points, false);
    this.context.stroke();
  }

  dot(point, color, radius) {
    const pixel = this.project(point);
    if (!pixel) return;
    this.context.fillStyle = color;
    this.context.beginPath();
    this.context.arc(...pixel, radius, 0, 2 * Math.PI);
    this.context.fill();
  }

  /** Traces the part that is in front of the camera. */
  #trace(points, closed) {
    const { context } = this;
    const locals = points.map((point) => this.local(point));
    context.beginPath();
    locals.forEach((point, index) => {
      const before = index || closed ? locals.at(index - 1) : point;
      if (before[2] < NEAR !== point[2] < NEAR) {
        const crossing = this.pixel(mix(before, point, (NEAR - before[2]) / (point[2] - before[2])));
        if (closed || point[2] < NEAR) context.lineTo(...crossing);
        else context.moveTo(...crossing);
      }
      if (point[2] >= NEAR) context.lineTo(...this.pixel(point));
    });
  }
}
