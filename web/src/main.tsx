// Starts the pages.

import { render } from "preact";
import { locale } from "./language";
import { App } from "./shell/App";

document.documentElement.lang = locale;
render(<App />, document.body);
