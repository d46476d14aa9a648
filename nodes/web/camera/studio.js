// The stand-in world: a figure for the subject, trees to show travel, and hills to show turns.
import { add, cross, direction, distance, dot, onGround, scale, subtract, unit } from "./space.js";

export const SUBJECT = [0, 1.1, 0];

const SUN = unit([0.5, 0.7, 0.6]);
const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const ring = (centre, radius, sides) =>
  range(sides, (side) => add(centre, direction((2 * Math.PI * side) / sides, 0), radius));

const SKIN = "#f3d2b0";
const mirrored = (part) => [part, part.map((item) => (Array.isArray(item) ? [-item[0], item[1], item[2]] : item))];
// Each part is [from, to, thickness, colour].
const FIGURE = [
  [[0, 1.02, 0], [0, 1.3, 0], 0.34, "#f0764f"],
  [[0, 1.63, 0], [0, 1.66, 0], 0.23, SKIN],
  [[-0.05, 1.67, 0.11], [0.05, 1.67, 0.11], 0.06, "#26303f"],
  [[0, 1.14, -0.2], [0, 1.32, -0.2], 0.2, "#f2c14e"],
  ...mirrored([[0.21, 1.38, 0], [0.29, 1.1, 0], 0.11, "#d95f3b"]),
  ...mirrored([[0.29, 1.1, 0.01], [0.31, 0.87, 0.12], 0.09, SKIN]),
  ...mirrored([[0.09, 0.88, -0.01], [0.13, 0.12, -0.01], 0.15, "#3f5f9e"]),
  ...mirrored([[0.13, 0.05, 0], [0.15, 0.05, 0.16], 0.11, "#eef1f5"]),
];
const TREES = range(22, (index) => ({
  foot: scale(direction(0.45 + index * 2.4, 0), 7.5 + ((index * 7) % 11) * 0.8),
  height: 2.2 + ((index * 5) % 7) * 0.3,
  hue: [150, 165, 135, 38][index % 4],
}));
const TILES = range(400, (index) => [(index % 20) - 10, Math.floor(index / 20) - 10])
  .filter(([x, z]) => (x + z) % 2 === 0 && Math.hypot(x + 0.5, z + 0.5) < 10)
  .map(([x, z]) => ({
    corners: [[0, 0], [1, 0], [1, 1], [0, 1]].map(([u, v]) => [(x + u) * 1.5, 0, (z + v) * 1.5]),
    color: `rgba(255, 255, 255, ${0.2 * (1 - Math.hypot(x + 0.5, z + 0.5) / 10.5)})`,
  }));
const HILLS = range(26, (index) => {
  const [bearing, spread] = [index * 2.4, 0.2 + (index % 4) * 0.05];
  const peak = direction(bearing, 0.05 + ((index * 3) % 7) * 0.016);
  return {
    corners: [direction(bearing - spread, -0.01), peak, direction(bearing + spread, -0.01)].map((v) => scale(v, 900)),
    color: `hsl(215, 26%, ${70 - index * 0.6}%)`,
  };
});
const CLOUDS = range(18, (index) =>
  [-0.05, 0.05].map((side) => scale(direction(index * 2.4 + side, 0.22 + index * 0.06), 900)),
);

function drawFigure(picture) {
  const depth = ([from, to]) => picture.local(add(from, to))[2];
  // By where parts stand, not by their height, so that a view from above keeps the head on top.
  const order = (part) => depth(part.slice(0, 2).map((point) => [point[0], point[1] * 0.3, point[2]]));
  for (const [from, to, thickness, color] of FIGURE.toSorted((a, b) => order(b) - order(a))) {
    picture.stroke([from, to], color, Math.min(2000, thickness * picture.pixelsPerMetre(from)));
  }
}

function drawTree(picture, { foot, height, hue }) {
  const [crown, top] = [add(foot, [0, 0.5, 0]), add(foot, [0, height, 0])];
  picture.stroke([foot, crown], "#5d4a3c", Math.min(2000, 0.16 * picture.pixelsPerMetre(foot)));
  const rim = ring(crown, height / 4, 6);
  rim.forEach((corner, index) => {
    const before = rim.at(index - 1);
    const normal = unit(cross(subtract(corner, before), subtract(top, before)));
    if (dot(normal, subtract(picture.pose.eye, corner)) > 0) {
      picture.fill([before, corner, top], `hsl(${hue}, 36%, ${36 + 13 * dot(normal, SUN)}%)`);
    }
  });
}

/** The world as the lens sees it. */
export function drawShot(picture) {
  const { context, pose } = picture;
  context.fillStyle = "#b5d3ea";
  context.fillRect(0, 0, picture.width, picture.height);
  for (const cloud of CLOUDS) picture.stroke(cloud, "#e2eef8", 0.035 * picture.focal);
  for (const { corners, color } of HILLS) picture.fill(corners, color);
  picture.fill(ring(onGround(pose.eye), 850, 16), pose.eye[1] > 0 ? "#6f8b72" : "#6f8b7288");
  for (const { corners, color } of TILES) picture.fill(corners, color);
  picture.fill(ring([0, 0, 0], 0.42, 16), "#0003");
  const things = [{ foot: [0, 0, 0] }, ...TREES];
  for (const thing of things.sort((a, b) => distance(b.foot, pose.eye) - distance(a.foot, pose.eye))) {
    if (thing.height) drawTree(picture, thing);
    else drawFigure(picture);
  }
}

/** The world from outside: a grid of metres, with the trees faint so that they hide nothing. */
export function drawStage(picture) {
  for (let line = -12; line <= 12; line++) {
    const [color, half] = [line ? "#ffffff12" : "#ffffff30", Math.sqrt(12.5 ** 2 - line ** 2)];
    picture.stroke([[line, 0, -half], [line, 0, half]], color);
    picture.stroke([[-half, 0, line], [half, 0, line]], color);
  }
  picture.context.globalAlpha = 0.14;
  for (const tree of TREES) {
    if (picture.local(tree.foot)[2] > picture.local(SUBJECT)[2] * 0.8) drawTree(picture, tree);
  }
  picture.context.globalAlpha = 1;
  picture.fill(ring([0, 0, 0], 0.42, 16), "#0006");
  drawFigure(picture);
}
