// Every phrase of the pages, in Portuguese.

import { common } from "./common";
import { feedback } from "./feedback";
import { pairs } from "./pairs";
import { playground } from "./playground";
import { project } from "./project";

export const portuguese = { ...common, ...feedback, ...pairs, ...playground, ...project };
