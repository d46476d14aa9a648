// Puts the viewer and the editor into their nodes.
import { app } from "../../../scripts/app.js";
import { button, make } from "./dom.js";
import { Editor, keyframesText } from "./editor.js";
import { Viewer, askCamera } from "./viewer.js";

const EDITOR = "DynaVidCameraEditor";
const SIZES = { [EDITOR]: [700, 470], PluckerCamera: [420, 530], DynaVidAdjustCamera: [420, 410] };
// The classic renderer keeps this much clear above and below an element.
const MARGINS = 20;
// The last view that each node id had, and its graph.
const retired = new Map();

function after(object, name, act) {
  const before = object[name];
  object[name] = function (...args) {
    const result = before?.apply(this, args);
    act(...args);
    return result;
  };
}

/** ComfyUI closes an undo step when a mouse button is let go, which misses keys, the wheel, menus and buttons. */
function closeUndoStep(event) {
  if (event.repeat) return;
  app.canvas.emitBeforeChange();
  app.canvas.emitAfterChange();
}

function embed(node, name, viewer, minHeight, options) {
  for (const type of ["keydown", "pointerdown"]) viewer.element.addEventListener(type, closeUndoStep, true);
  let graphId;
  after(node, "onAdded", (graph) => (graphId = graph.id));
  after(node, "onRemoved", () => {
    viewer.play(false);
    retired.set(`${node.type}/${node.id}`, { viewer, graphId });
  });
  // Undo builds every node anew. The Vue renderer would go on showing the old node's element.
  after(node, "onConfigure", () => {
    const old = retired.get(`${node.type}/${node.id}`);
    if (old?.viewer.element.closest(".lg-node")) old.viewer.element.replaceWith(viewer.element);
    if (old && old.graphId === graphId) viewer.resume?.(old.viewer);
  });
  return node.addDOMWidget(name, "dynavid_camera", viewer.element, { getMinHeight: () => minHeight + MARGINS, ...options });
}

/** The view's own line of text replaces the one that the pack's other nodes get. */
function onResult(node, show) {
  const before = node.onExecuted;
  node.onExecuted = function (result) {
    before?.call(this, { ...result, text: [] });
    if (result?.camera_view) show(result.camera_view[0]);
  };
}

function addEditor(node, name, [, options]) {
  const editor = new Editor(() => {
    widget.callback?.(editor.text);
    node.graph?.change();
  });
  const widget = embed(node, name, editor, 380, {
    getValue: () => editor.text,
    setValue: (value) => editor.load(typeof value === "string" ? value : JSON.stringify(value)),
  });
  editor.load(options.default);
  return { widget, minWidth: 520 };
}

function addViewer(node) {
  const viewer = new Viewer();
  embed(node, "view", viewer, 210, { serialize: false }).serialize = false;
  viewer.show({ text: "Run to see the camera." });
  onResult(node, (view) => {
    viewer.show(view);
    viewer.overview.fit();
  });
  return viewer;
}

async function openInEditor(node, viewer, inputs) {
  const answer = await askCamera({ ...inputs, fit_keys: true });
  if (answer.error) return viewer.show(answer);
  const editor = LiteGraph.createNode(EDITOR);
  editor.pos = [node.pos[0], node.pos[1] + node.size[1] + 60];
  editor.widgets[0].value = keyframesText(answer.keys);
  node.graph.add(editor);
  // The editor takes over, and this node stays as it is to go back to.
  for (const link of (node.outputs[0].links ?? []).map((id) => node.graph.getLink(id))) {
    editor.connect(0, node.graph.getNodeById(link.target_id), link.target_slot);
  }
  app.canvas.selectItems([editor]);
  app.canvas.centerOnNode(editor);
}

/** Follows the node's widgets as they change, without a run. */
function followWidgets(node, viewer) {
  const { required, optional } = node.constructor.nodeData.input;
  const widgets = node.widgets.filter(({ name }) => name in required || name in optional);
  const inputs = () => Object.fromEntries(widgets.map(({ name, value }) => [name, value]));
  const toKeys = button("Edit as keys", "Hand this camera over to a new Camera Editor", () =>
    openInEditor(node, viewer, inputs()),
  );
  const [move, file] = widgets;
  const presets = viewer.presetMenu("Replace the move with a ready one", (text) => {
    [file.value, move.value] = ["none", text];
    node.graph?.change();
  });
  viewer.tools.append(presets, toKeys);
  let timer;
  const refresh = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      toKeys.disabled = node.inputs.some((input) => input.link != null);
      if (toKeys.disabled) viewer.show({ text: "An input is linked. Run to see the camera." });
      else viewer.ask(inputs(), () => viewer.overview.fit());
    }, 120);
  };
  for (const widget of widgets) after(widget, "callback", refresh);
  after(node, "onConfigure", refresh);
  after(node, "onConnectionsChange", (side) => side === LiteGraph.INPUT && refresh());
  refresh();
  Object.assign(move.options, { getMinHeight: () => 70, getMaxHeight: () => 70 });
}

app.registerExtension({
  name: "DynaVid.Camera",
  init() {
    document.head.append(make("link", "", { rel: "stylesheet", href: new URL("camera.css", import.meta.url) }));
  },
  getCustomWidgets: () => ({ DYNAVID_KEYFRAMES: addEditor }),
  nodeCreated(node) {
    const size = SIZES[node.comfyClass];
    if (!size) return;
    if (node.comfyClass === EDITOR) onResult(node, () => {});
    else if (node.comfyClass === "PluckerCamera") followWidgets(node, addViewer(node));
    else addViewer(node);
    node.setSize(size);
  },
});
