// Motion is no use as a still, so the videos that `preview.preview` makes play by themselves.
import { app } from "../../../scripts/app.js";

const OURS = /[?&]filename=dynavid_[0-9a-f]+\.mp4/;
// Each video is started once, so that a pause holds.
const started = new WeakMap();

function play(video) {
  if (!(video instanceof HTMLVideoElement) || !OURS.test(video.src) || started.get(video) === video.src) return;
  started.set(video, video.src);
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  Object.assign(video, { muted: true, loop: true, autoplay: true });
  // A browser that declines leaves the play button, which is all that is needed.
  video.play().catch(() => {});
}

// The Vue renderer loads a video in the page. The classic one adds it, already loaded, and redraws.
document.addEventListener("loadeddata", ({ target }) => play(target), true);

app.registerExtension({
  name: "DynaVid.Play",
  beforeRegisterNodeDef(nodeType, nodeData) {
    if (!nodeData.category?.startsWith("DynaVid")) return;
    const onDrawForeground = nodeType.prototype.onDrawForeground;
    nodeType.prototype.onDrawForeground = function (...args) {
      onDrawForeground?.apply(this, args);
      const video = this.videoContainer?.querySelector("video");
      if (video) play(video);
    };
  },
});
