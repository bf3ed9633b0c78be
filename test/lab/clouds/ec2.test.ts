// All in one file, so that one moto serves them.
import { describe } from 'vitest';
import { providerContract } from '../../providers/contract.ts';
import { newHosts } from '../hosts/support.ts';
import { openWithRecords } from './contract.ts';
import { connectEc2 } from './ec2.ts';
import { deployTests } from './ec2-deploys.ts';
import { leakTests } from './ec2-leaks.ts';
import { guestsOn } from './guests.ts';
import { useMoto } from './moto.ts';

const moto = useMoto();

describe('no machine is leaked', () => leakTests(moto));
describe('deploying', () => deployTests(moto));
describe('the contract', () =>
  providerContract(async () => {
    const { network, hosts } = await newHosts({}, {});
    const { ec2, location, env } = await connectEc2(moto);
    ec2.boot = guestsOn(network, hosts);
    return { open: openWithRecords(location, env) };
  }));
