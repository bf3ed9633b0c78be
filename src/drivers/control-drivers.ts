// The controller's half of every kind of unit. Only the controller's main.ts imports this list.
import { charm } from './charm/control/driver.ts';
import { Drivers } from './driver.ts';
import { native } from './native/control/driver.ts';

export const DRIVERS = new Drivers([native, charm]);
