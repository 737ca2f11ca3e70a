// The module's backend.

import { Backend } from "@postern/sdk";

import { websites } from "./websites.js";

await new Backend("backend").add(websites).run();
