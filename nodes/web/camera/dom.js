// Elements and dragging. Text is always set as text, never as markup.
export function make(tag, className, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), { className }, properties);
  element.append(...children);
  return element;
}

export const button = (label, title, onclick) => make("button", "", { type: "button", title, onclick }, label);

export function menu(title, labels, onchange) {
  const select = make("select", "", { title }, ...labels.map((label) => new Option(label)));
  select.onchange = () => onchange(select.value);
  return select;
}

/** The pointer in an element's own pixels, whatever the graph's zoom. */
export function pointerIn(element, event) {
  const box = element.getBoundingClientRect();
  const zoom = box.width / element.clientWidth;
  return [(event.clientX - box.left) / zoom, (event.clientY - box.top) / zoom];
}

/** On a press, `start(at, event)` returns the function that gets each later position, in `frame`'s pixels. */
export function onDrag(element, frame, start) {
  element.addEventListener("pointerdown", (press) => {
    press.stopPropagation();
    const from = pointerIn(frame, press);
    const follow = start(from, press);
    if (!follow) return;
    let moved = false;
    element.setPointerCapture(press.pointerId);
    element.onpointermove = (event) => {
      const at = pointerIn(frame, event);
      // The tremor of a click must not edit anything.
      moved ||= Math.hypot(at[0] - from[0], at[1] - from[1]) > 2;
      if (moved) follow(at);
    };
    element.onlostpointercapture = () => (element.onpointermove = null);
  });
}

/** The wheel belongs to the graph until this view has been clicked. `turn` gets a factor near 1. */
export function onWheel(element, turn) {
  element.addEventListener("wheel", (event) => {
    if (event.ctrlKey || !element.closest(".dynavid-camera").contains(document.activeElement)) return;
    event.preventDefault();
    event.stopPropagation();
    turn(Math.exp(-Math.max(-100, Math.min(100, event.deltaY * (event.deltaMode ? 33 : 1))) / 1000));
  });
}
