// Shows the `text` of a node's result inside the node. It is set as text, never as markup.
import { app } from "../../../scripts/app.js";

const NAME = "dynavid_text";
const LINE_HEIGHT = 15;
const CHARACTER_WIDTH = 6.2;
const MAX_LINES = 12;

// Undo builds every node anew, while the Vue renderer goes on showing the old node's element.
const elements = new Map();

function addTextWidget(node) {
  const key = `${node.graph?.id}/${node.id}`;
  if (!elements.has(key)) elements.set(key, document.createElement("div"));
  const element = elements.get(key);
  element.className = "dynavid-text";
  element.style.cssText =
    `font: 12px/${LINE_HEIGHT}px sans-serif; color: var(--input-text); white-space: pre-wrap;` +
    "overflow: hidden auto; overflow-wrap: anywhere; user-select: text";
  const height = () => {
    const perLine = (node.size[0] - 20) / CHARACTER_WIDTH;
    const lines = element.textContent.split("\n").map((line) => Math.ceil(line.length / perLine) || 1);
    return Math.min(MAX_LINES, lines.reduce((a, b) => a + b)) * LINE_HEIGHT + 22;
  };
  const options = { serialize: false, getMinHeight: height, getMaxHeight: height };
  const widget = node.addDOMWidget(NAME, NAME, element, options);
  widget.serialize = false;
  return widget;
}

function showText(node, text) {
  const existing = node.widgets?.find((widget) => widget.name === NAME);
  if (!existing && !text) return;
  (existing ?? addTextWidget(node)).element.textContent = text;
  node.setSize([node.size[0], Math.max(node.size[1], node.computeSize()[1])]);
  node.setDirtyCanvas(true, true);
}

app.registerExtension({
  name: "DynaVid.Text",
  beforeRegisterNodeDef(nodeType, nodeData) {
    if (!nodeData.category?.startsWith("DynaVid")) return;
    const onExecuted = nodeType.prototype.onExecuted;
    nodeType.prototype.onExecuted = function (result) {
      onExecuted?.call(this, result);
      showText(this, (result?.text ?? []).join("\n").trim());
    };
  },
});
