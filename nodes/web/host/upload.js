// An upload button, and drag and drop, for each file list that `files.file_input` makes.
// Core's own button takes only pictures, video and audio.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";

async function uploadOne(file, subfolder) {
  const body = new FormData();
  body.append("image", file);
  body.append("subfolder", subfolder);
  const response = await api.fetchApi("/upload/image", { method: "POST", body });
  if (!response.ok) {
    throw new Error(`${file.name} was not uploaded (${response.statusText}). Copy it into ComfyUI's input folder.`);
  }
  const { name } = await response.json();
  return subfolder ? `${subfolder}/${name}` : name;
}

// Files chosen together, such as a glTF and its buffer, refer to each other by name. They get a
// folder of their own, where none is renamed to avoid an older file.
async function upload(node, widget, suffixes, files) {
  const subfolder = files.length > 1 ? `dynavid_${Date.now().toString(36)}` : "";
  try {
    const names = [];
    for (const file of files) names.push(await uploadOne(file, subfolder));
    const chosen = names.sort().find((name) => accepts(suffixes, name)) ?? names[0];
    if (!widget.options.values.includes(chosen)) widget.options.values.push(chosen);
    widget.value = chosen;
    widget.callback?.(chosen);
    node.setDirtyCanvas(true, true);
  } catch (error) {
    app.extensionManager.toast.add({ severity: "error", summary: "Upload failed", detail: error.message });
  }
}

function accepts(suffixes, name) {
  return suffixes.split(",").some((suffix) => name.toLowerCase().endsWith(suffix));
}

function addUpload(node, name, suffixes) {
  const widget = node.widgets.find((candidate) => candidate.name === name);
  const choose = () => {
    const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    picker.onchange = () => picker.files.length && upload(node, widget, suffixes, [...picker.files]);
    picker.click();
  };
  node.addWidget("button", `upload ${name}`, null, choose, { serialize: false }).serialize = false;

  const onDragDrop = node.onDragDrop;
  node.onDragOver = (event) => event.dataTransfer?.types.includes("Files");
  node.onDragDrop = async (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.some((file) => accepts(suffixes, file.name))) return onDragDrop?.call(node, event) ?? false;
    await upload(node, widget, suffixes, files);
    return true;
  };
}

app.registerExtension({
  name: "DynaVid.Upload",
  nodeCreated(node) {
    const { required, optional } = node.constructor.nodeData?.input ?? {};
    for (const [name, [, options]] of Object.entries({ ...required, ...optional })) {
      if (options?.dynavid_upload) addUpload(node, name, options.dynavid_upload);
    }
  },
});
