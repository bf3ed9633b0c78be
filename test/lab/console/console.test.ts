// One file, so that all of them share one Chromium.
import './operator.ts';
import './provisioning.ts';
import './charms.ts';
import './access.ts';
import './large.ts';
