// The selected key as numbers.
import { make } from "./dom.js";
import { clamp } from "./space.js";

export class KeyFields {
  #key = null;
  #fields = [];

  /** `edit` gets the parts of the key that changed. */
  constructor(edit) {
    const number = (title, [min, max, step], read, write) => {
      const input = make("input", "", { type: "number", title, min, max, step });
      input.onchange = () => {
        if (Number.isFinite(input.valueAsNumber)) edit(write(clamp(input.valueAsNumber, min, max)));
        input.value = "";
        this.show(this.#key, this.title.textContent);
      };
      this.#fields.push({ input, read });
      return input;
    };
    const point = (name) =>
      ["x, to the right", "y, up", "z, towards the start"].map((label, axis) =>
        number(
          `The ${name} in metres: ${label}`,
          [-1000, 1000, 0.1],
          (key) => key[name][axis],
          (value) => ({ [name]: this.#key[name].with(axis, value) }),
        ),
      );
    const plain = (name, title, limits) => number(title, limits, (key) => key[name], (value) => ({ [name]: value }));
    const time = number(
      "Time in percent of the clip",
      [0, 100, 1],
      (key) => key.time * 100,
      (value) => ({ time: value / 100 }),
    );
    const label = (text) => make("span", "", {}, text);

    this.title = make("b", "");
    this.rest = make("input", "", { type: "checkbox", onchange: () => edit({ rest: this.rest.checked }) });
    this.element = make(
      "fieldset",
      "fields",
      {},
      this.title,
      make("label", "", { title: "The camera slows to a stop at this key" }, this.rest, "Ease to rest"),
      ...[label("Position"), ...point("position")],
      ...[label("Target"), ...point("target")],
      ...[label("Lens mm"), plain("lens_mm", "Full-frame focal length in millimetres", [1, 5000, 1])],
      ...[label("Roll °"), plain("roll_deg", "Roll in degrees, clockwise", [-3600, 3600, 1])],
      ...[label("Time %"), time],
    );
  }

  show(key, title) {
    const changed = key !== this.#key;
    this.#key = key;
    this.element.disabled = !key;
    this.title.textContent = key ? title : "No keys";
    if (!key) return;
    this.rest.checked = key.rest;
    for (const { input, read } of this.#fields) {
      // A number that is being typed is left alone.
      const typing = input === document.activeElement && !changed && input.value !== "";
      if (!typing) input.value = Math.round(read(key) * 100) / 100;
    }
  }
}
