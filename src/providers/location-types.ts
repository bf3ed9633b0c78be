// Every type of location. Only the programs' wiring imports this list, and hands it to the code that needs it.
import { ec2 } from './ec2/type.ts';
import { local } from './local/type.ts';
import type { LocationType } from './location-type.ts';
import { lxd } from './lxd/type.ts';
import { openstack } from './openstack/type.ts';
import { ssh } from './ssh/type.ts';
import { LocationRegistry } from './traits.ts';

export const LOCATION_TYPES = new LocationRegistry<LocationType>([local, lxd, ssh, ec2, openstack]);
