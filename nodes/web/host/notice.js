// Shows what `notice.notify` sends. A toast sets its detail as text, never as markup.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";

const SHOWN_MS = 20_000;

api.addEventListener("dynavid.notice", ({ detail }) =>
  app.extensionManager.toast.add({ severity: "warn", summary: "DynaVid", detail: detail.message, life: SHOWN_MS }),
);
