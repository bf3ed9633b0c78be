import { describe } from 'vitest';
import { testDaemons } from './daemons.ts';
import { UNPRIVILEGED, unprivilegedHome } from './support.ts';

describe('a service is up when it is really up, without root or cgroups', () =>
  testDaemons(unprivilegedHome, UNPRIVILEGED));
