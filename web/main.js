// Starts the page.

import { App } from "./app.js";
import { Comparison } from "./data/comparison.js";
import { unpack } from "./data/payload.js";
import { Profile } from "./data/profile.js";
import { byId } from "./view/dom.js";
import { bindKeys } from "./view/keys.js";
import { bindPointer } from "./view/pointer.js";
import { renderHeading } from "./view/status.js";
import { bindToolbar } from "./view/toolbar.js";

async function main() {
  const payload = await unpack(byId("data").textContent || "");
  renderHeading(payload.header);
  const app = new App(payload.header.kind === "profile" ? new Profile(payload) : new Comparison(payload));
  bindToolbar(app);
  bindPointer(app);
  bindKeys(app);
  app.start();
  performance.mark("drawn");
  Object.assign(window, { stackmeter: app }); // for the console, the tests and the benchmark
}

main().catch(error => {
  byId("failure").hidden = false;
  byId("failure").textContent =
    `This report cannot be shown: the file is cut short, or the browser is older than 2023. (${error})`;
  throw error;
});
